"""The resources as typed models. The CRDs and the reference page are generated from them."""
