"""One attempt over several workers: the lead runs mpiexec, and its mates host ranks."""
