"""Bundles made without kerneldb: digests by hashlib, and signatures by the openssl command."""

import base64
import json
import subprocess
import tempfile

from records import canonical, digest, manifest, record, sha256

RUN_TYPE = "application/vnd.kerneldb.run.v1+json"
SOURCE = "void kernel() {}\n"
SAMPLES = "[1000,1001]"


def openssl(*args):
    return subprocess.run(["openssl", *map(str, args)], check=True, capture_output=True).stdout


def signed_bytes(kind, payload):
    return b"DSSEv1 %d %s %d %s" % (len(kind), kind.encode(), len(payload), payload)


def envelope(key, payload):
    with tempfile.NamedTemporaryFile() as message:
        message.write(signed_bytes(RUN_TYPE, payload))
        message.flush()
        signature = openssl("pkeyutl", "-sign", "-rawin", "-inkey", key, "-in", message.name)
    public = openssl("pkey", "-in", key, "-pubout", "-outform", "DER")
    payload, public, signature = (
        base64.b64encode(b).decode() for b in (payload, public, signature)
    )
    signer = {"publicKey": public, "sig": signature}
    return {"payloadType": RUN_TYPE, "payload": payload, "signatures": [signer]}


PROJECT = manifest("SoftwareProject", "lab", name="Lab")
TENSOR = {"name": "x", "tensor": {"shape": ["n"], "dtype": "fp32"}}
OPERATION = manifest(
    "OperationSpec",
    "scale",
    family="scale",
    axes={"n": {"role": "variable", "type": "integer"}},
    inputs=[TENSOR],
    outputs=[TENSOR],
    semantics={"mutation": "none", "determinism": "deterministic"},
)
PROTOCOL = manifest(
    "BenchmarkProtocol",
    "wall",
    harness={"name": "h"},
    measurement={"timer": "wall", "primaryStatistic": "median"},
)


def workload(n=64):
    return manifest(
        "WorkloadCase",
        f"scale-{n}",
        operationSpecDigest=digest(OPERATION),
        axes={"n": n},
        tensors={"x": {"shape": [n], "dtype": "fp32"}},
        correctness={"comparator": "exact"},
    )


def implementation(name="fast", flags="-O2", source=SOURCE):
    install = {"kind": "source", "command": flags}
    return manifest(
        "ImplementationRevision",
        name,
        projectRevision={},
        operation={"specDigest": digest(OPERATION)},
        callable={"language": "cpp"},
        support={"hardwareArchitectures": [], "dtypes": ["bf16", "fp32"]},
        source={"contentDigest": sha256(source)},
        buildVariants=[{"name": "default", "install": install, "requirements": {"entrant": name}}],
        licensing={},
    )


class Bundle:
    def __init__(self):
        self.document = {
            "bundleVersion": 1,
            "projects": [PROJECT],
            "operations": [OPERATION],
            "workloads": [],
            "implementations": [],
            "artifacts": [{"digest": sha256(SAMPLES), "text": SAMPLES}],
            "runs": [],
        }

    def add(
        self,
        ns=1000,
        *,
        name="fast",
        day=1,
        keys=(),
        n=64,
        flags="-O2",
        source=SOURCE,
        product="Chip",
        driver="1",
        samples=SAMPLES,
        **notes,
    ):
        """Adds a run, and returns its run_id."""
        sizes, code = workload(n), implementation(name, flags, source)
        hardware = {"vendor": "acme", "product": product, "architecture": "a1"}
        machine = manifest(
            "ExecutionEnvironment", "box", hardware=hardware, software={"driver": driver}
        )
        raw = {"uri": "urn:" + sha256(samples), "digest": sha256(samples)}
        run = manifest(
            "BenchmarkRun",
            "run",
            implementationDigest=digest(code),
            workloadDigest=digest(sizes),
            protocolDigest=digest(PROTOCOL),
            environmentDigest=digest(machine),
            status="passed",
            timing={"primaryStatistic": "median", "latencyNs": {"median": ns}, "rawSamples": raw},
            observedAt=f"2024-05-{day:02}T12:00:00Z",
        )
        notes = {"source": "lab", "host": "node1", "labels": {"ci": "7"}, "trial": False} | notes
        entrant = {"name": name, "project": "lab"}
        payload = canonical({"entrant": entrant, "notes": notes, "record": record(run)}).encode()
        files = [{"path": "kernel.cc", "text": source}]
        self.document["workloads"].append(sizes)
        self.document["implementations"].append(
            {"projectSlug": "lab", "manifest": code, "files": files}
        )
        entry = {"run": run, "protocol": PROTOCOL, "environment": machine, "notes": notes}
        self.document["runs"].append(
            entry | {"envelopes": [envelope(key, payload) for key in keys]}
        )
        return digest(run)[7:23]

    def into(self, kerneldb, *flags, status=0):
        return kerneldb("import", "-", *flags, stdin=json.dumps(self.document), status=status)


def make_keys(kerneldb, *names):
    for name in names:
        kerneldb("key", "generate", name)
    return [kerneldb.folder / name for name in names]


def trust(kerneldb, *keys):
    for key in keys:
        kerneldb("key", "trust", f"{key}.pub", "--name", key.name)


def shell(kerneldb, sql):
    """Runs SQL in the sqlite3 shell, behind kerneldb's back."""
    done = subprocess.run(["sqlite3", kerneldb.db, sql], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def column(kerneldb, name):
    return {row["run_id"]: row[name] for row in kerneldb.sql(f"SELECT run_id, {name} FROM results")}


def everything(kerneldb):
    views = [
        "results",
        "run_labels",
        "run_attestations",
        "run_flags",
        "run_retractions",
        "run_signatures",
    ]
    return {view: sorted(map(canonical, kerneldb.sql(f"SELECT * FROM {view}"))) for view in views}
