import shutil
import subprocess

from stretto.local.reservoir import petsc_environment, source_root

ROOT = source_root("assimilate").parents[1]


def test_what_the_images_copy_is_all_that_the_command_needs(case, tmp_path):
    copies = [
        [line for line in path.read_text().splitlines() if line.startswith("COPY ")][-2:]
        for path in (ROOT / "images/assimilate/Dockerfile", ROOT / "images/reservoir/Dockerfile")
    ]
    assert copies[0] == copies[1]
    for _, source, target in map(str.split, copies[0]):
        shutil.copytree(ROOT / source, tmp_path / target.lstrip("/"))
    python = petsc_environment() / "bin/python"
    subprocess.run(["sh", tmp_path / "opt/assimilate/install.sh", python, tmp_path], check=True)
    memory_only = {"MPIR_CVAR_CH4_NETMOD": "ucx", "UCX_TLS": "self,sm", "UCX_MEM_EVENTS": "no"}
    command = [tmp_path / "assimilate", "--fields", "k"]
    subprocess.run(command, cwd=case.directory, env=memory_only, check=True)
    assert (case.directory / "members/12/state.npz").exists()
