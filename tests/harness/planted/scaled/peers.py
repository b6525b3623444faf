from crosskernel.model.implementation import Peer


def sloppy(job):
    return {"y": job.arrays.x * 2e-6}


def broken(job):
    raise RuntimeError("the library failed")


PEERS = (
    Peer("sloppy", "numpy", sloppy, tensor_cores=True),
    Peer("broken", "numpy", broken),
    Peer("absent", "numpy", sloppy, requires=("a_library_that_is_absent",)),
)
