#!/usr/bin/env python3
"""Compares the collective profile with the totals that Intel's collector stored in a trace's .sts file.

    tests/intel_totals.py TRACEANALYZER TRACE.stf...

It decodes the files itself, so that it shares no mistake with the reader. Exits 1 if anything differs.
"""
import collections
import io
import json
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

FORMATS = {0xED: "B", 0xEE: "B", 0xEF: "H", 0xF0: "I", 0xF1: "Q", 0xF4: "i", 0xF5: "q", 0xF9: "Q", 0xFB: "d"}
ARRAY = 0xFE
INDEX_HEADER = 11


def records(data, schema):
    """Yields the name and the fields of each record, and adds definitions of records to `schema`."""
    stream = io.BytesIO(data)

    def take(layout):
        return struct.unpack(">" + layout, stream.read(struct.calcsize(">" + layout)))

    def text():
        return stream.read(*take("B")).decode()

    def slot():
        (code,) = take("B")
        return (code, *take("BB")) if code == ARRAY else (code, text(), text())

    while kind := stream.read(1):
        if kind == b"\0":
            defined, name = stream.read(1), text()
            schema[defined] = name, [slot() for _ in range(*take("B"))]
            continue
        name, slots = schema[kind]
        fields, slots = {}, iter(slots)
        for code, first, second in slots:
            if code != ARRAY:
                (fields[first],) = take(FORMATS[code])
                continue
            (count,) = take(FORMATS[first])
            for column_code, column, _ in [next(slots) for _ in range(second)]:
                fields[column] = take(f"{count}{FORMATS[column_code]}")
        yield name, fields


def stored_totals(trace):
    """By rank and operation."""
    schema, found = {}, collections.defaultdict(list)
    files = [trace.read_bytes()[INDEX_HEADER:]] + [Path(f"{trace}.{part}").read_bytes() for part in ("dcl", "sts")]
    for data in files:
        for name, fields in records(data, schema):
            found[name].append(fields)
    tick = found["clock_resolution"][0]["resolution"]
    names = {it["id"]: bytes(it["name"]).decode() for it in found["collective_operation_definition"]}
    members = {}
    for it in found["communicator_definition"]:
        runs = zip(it["first_id_gtp"], it["last_id_gtp"], it["stride"])
        members[it["id"]] = [rank for first, last, step in runs for rank in range(first, last + 1, step or 1)]
    totals = collections.defaultdict(collections.Counter)
    for it in found["collop_profile"]:
        for at, rank in enumerate(members[it["comm"]]):
            totals[rank, names[it["type"]]].update(
                count=it["count_exch"][at],
                bytes_sent=it["sum_bytes_sent"][at],
                bytes_received=it["sum_bytes_recvd"][at],
                total_s=it["sum_duration"][at] * tick,
            )
    return totals


def differences(program, trace):
    with tempfile.TemporaryDirectory() as scratch:
        for part in trace.parent.glob(trace.name + "*"):
            shutil.copy(part, scratch)
        command = [program, "profile", "collectives", "--json", Path(scratch, trace.name)]
        rows = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    found, stored = {(row["rank"], row["function"]): row for row in rows}, stored_totals(trace)
    if not stored:
        yield "it stores no totals of collective operations"
    for cell in found.keys() ^ stored.keys():
        yield f"{cell} is on one side only"
    for cell in found.keys() & stored.keys():
        for key, wanted in stored[cell].items():
            # Each entry and exit is rounded to a nanosecond.
            tolerance = 2e-9 * stored[cell]["count"] if key == "total_s" else 0
            if abs(found[cell][key] - wanted) > tolerance:
                yield f"{cell} {key}: {found[cell][key]}, but {wanted} is stored"


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    faults = [f"{trace}: {fault}" for trace in sys.argv[2:] for fault in differences(sys.argv[1], Path(trace))]
    print("\n".join(faults) or f"The collective totals of {len(sys.argv) - 2} traces agree.")
    sys.exit(bool(faults))
