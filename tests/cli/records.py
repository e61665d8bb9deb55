"""Digests and schemas, worked out without kerneldb."""

import hashlib
import json
import re

import jsonschema

API = "kernelindex.dev/v1alpha1"


def canonical(value):
    """RFC 8785, for values whose numbers need no exponent."""

    def number(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    value = json.loads(json.dumps(value), parse_float=number)
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def sha256(text):
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def record(manifest):
    return {key: manifest[key] for key in ("apiVersion", "kind", "spec")}


def digest(manifest):
    return sha256(canonical(record(manifest)))


def manifest(kind, name, /, **spec):
    return {"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": spec}


def stored_manifests(kerneldb, table, kind, condition="1"):
    for row in kerneldb.sql(f"SELECT metadata, spec FROM {table} WHERE {condition}"):
        yield {"apiVersion": API, "kind": kind, **{k: json.loads(v) for k, v in row.items()}}


def schema_of(kind, data):
    name = re.sub("(?<=.)(?=[A-Z])", "-", kind).lower()
    schema = json.loads((data / f"schemas/{name}.v1alpha1.schema.json").read_text())
    return jsonschema.validators.validator_for(schema)(schema)
