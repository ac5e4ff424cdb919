# See docs/images.md. BUILDER and BASE may be set, here or in the environment.
IMAGES := build/images
IMAGE_VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)

.PHONY: images operator-image reservoir-image assimilate-image base-image test-images

images: operator-image reservoir-image assimilate-image

operator-image:
	sh images/build.sh stretto:$(IMAGE_VERSION) . $(IMAGES)/stretto.tar

reservoir-image:
	sh images/build.sh stretto-reservoir:$(IMAGE_VERSION) . $(IMAGES)/reservoir.tar \
		images/reservoir/Dockerfile

assimilate-image:
	sh images/build.sh stretto-assimilate:$(IMAGE_VERSION) . $(IMAGES)/assimilate.tar \
		images/assimilate/Dockerfile

base-image:
	sh images/base.sh $(IMAGES)/base $(IMAGES)/base.tar

test-images: install
	STRETTO_IMAGES=$(IMAGES) .venv/bin/pytest tests/images $(ARGS)
