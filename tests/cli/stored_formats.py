"""The kept database of each format, which formats/write.sh writes, and ways to look into it."""

import sqlite3
import subprocess
from contextlib import closing

from conftest import ROOT

NEWEST = len(list(ROOT.glob("migrations/*.sql")))


def unpack(version, path):
    packed = ROOT / f"tests/cli/formats/{version}.sqlite.zst"
    path.write_bytes(subprocess.check_output(["zstd", "-dc", packed]))
    return path.read_bytes()


def rows(path, query):
    """By SQLite alone, which migrates nothing."""
    with closing(sqlite3.connect(path)) as db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(query)]


def version_of(path):
    return rows(path, "PRAGMA user_version")[0]["user_version"]


def tables(path):
    names = rows(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    own = [row["name"] for row in names if not row["name"].startswith("sqlite_")]
    return {name: rows(path, f"SELECT * FROM {name}") for name in own}
