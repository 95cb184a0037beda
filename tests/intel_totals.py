#!/usr/bin/env python3
"""Compares the collective profile with the totals that Intel's collector stored in a trace's .sts file.

    tests/intel_totals.py TRACEANALYZER TRACE.stf...

It decodes the files itself, so that it shares no mistake with the reader. Exits 1 if anything differs.
"""
import collections
import csv
import io
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

FORMATS = {0xED: "B", 0xEE: "B", 0xEF: "H", 0xF0: "I", 0xF1: "Q", 0xF4: "i", 0xF5: "q", 0xF9: "Q", 0xFB: "d"}
ARRAY = 0xFE
INDEX_HEADER = 11
# The stored fields, by their letters in --collopformat.
FIELDS = {
    "n": "count_exch",
    "D": "sum_duration",
    "U": "min_duration",
    "X": "max_duration",
    "v": "sum_bytes_sent",
    "k": "min_bytes_sent",
    "l": "max_bytes_sent",
    "w": "sum_bytes_recvd",
    "y": "min_bytes_recvd",
    "z": "max_bytes_recvd",
}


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
    """By process and operation, with times in nanoseconds."""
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
    totals = collections.defaultdict(dict)
    for it in found["collop_profile"]:
        for at, rank in enumerate(members[it["comm"]]):
            cell = totals[f"Process {rank}", names[it["type"]]]
            for field in FIELDS.values() if it["count_exch"][at] else []:
                value = it[field][at] * (tick * 1e9 if field.endswith("duration") else 1)
                join = {"min": min, "max": max}.get(field[:3], sum)
                cell[field] = join([cell[field], value]) if field in cell else value
    return {key: cell for key, cell in totals.items() if cell}


def reported(program, trace, letters):
    command = [program, "--cli", "--collopprofile", f"--collopformat=12{letters}", trace]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    fields = [FIELDS[letter] for letter in letters]
    return {tuple(row[:2]): dict(zip(fields, map(int, row[2:]))) for row in csv.reader(lines, delimiter=";")}


def differences(program, trace):
    stored = stored_totals(trace)
    if not stored:
        yield "it stores no totals of collective operations"
    with tempfile.TemporaryDirectory() as scratch:
        for part in trace.parent.glob(trace.name + "*"):
            shutil.copy(part, scratch)
        # Totals alone come from the index's sums, and with minima and maxima from a scan.
        reports = [reported(program, Path(scratch, trace.name), letters) for letters in ("nDvw", "".join(FIELDS))]
    for found in reports:
        for cell in found.keys() ^ stored.keys():
            yield f"{cell} is on one side only"
        for cell in found.keys() & stored.keys():
            # Each entry and exit is rounded to a nanosecond.
            tolerances = {"sum_duration": 2 * stored[cell]["count_exch"], "min_duration": 2, "max_duration": 2}
            for field, value in found[cell].items():
                if abs(value - stored[cell][field]) > tolerances.get(field, 0):
                    yield f"{cell} {field}: {value}, but {stored[cell][field]} is stored"


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    faults = [f"{trace}: {fault}" for trace in sys.argv[2:] for fault in differences(sys.argv[1], Path(trace))]
    print("\n".join(faults) or f"The collective totals of {len(sys.argv) - 2} traces agree.")
    sys.exit(bool(faults))
