"""What a user would call instead."""

from crosskernel.kit import Job, Peer

from .workload import Params


def with_pycryptodome(job: Job[Params]) -> None:
    from Crypto.Cipher import DES

    cipher = DES.new(bytes.fromhex(job.params.key or ""), DES.MODE_ECB)
    apply = cipher.decrypt if job.params.decrypt else cipher.encrypt
    apply(job.arrays.source.data.cast("B"), output=job.arrays.target.data.cast("B"))


PEERS = (Peer("pycryptodome", "numpy", with_pycryptodome, ("Crypto",), serial=True),)
