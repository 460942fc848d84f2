"""Writes small binary profiles from their specifications, for cases that no tool here produces."""

import hashlib
import struct
import zlib

# LLVM raw profiles

IR = 1 << 56


def name_hash(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def uleb128(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + uleb128(number >> 7)


def name_chunk(text, compress):
    packed = zlib.compress(text) if compress else b""
    return uleb128(len(text)) + uleb128(len(packed)) + (packed or text)


def padded(data):
    return data + bytes(-len(data) % 8)


def raw_profile(functions, version=10, order="<", pointer="Q", flags=IR, names=None):
    """Each function is (name, hash, counts, calls); `calls` maps function indexes to counts."""
    width = struct.calcsize(pointer)
    record_size = {8: 48, 4: 40}[width] + 2 * width * (version >= 9) + 8 * (version >= 11)
    counters_at, mask = 0x7000, (1 << 8 * width) - 1
    records = counters = values = b""
    for index, (name, function_hash, counts, calls) in enumerate(functions):
        relative = len(records) + 0x9000 if version >= 8 else 0
        pointers = [(counters_at + len(counters) - relative) & mask]
        pointers += [0] * ((version >= 9) + (version >= 11)) + [0x100 + index, 0]
        layout = f"{order}QQ{len(pointers)}{pointer}IH"
        fields = name_hash(name), function_hash, *pointers, len(counts), bool(calls)
        records += struct.pack(layout, *fields).ljust(record_size, b"\0")
        counters += struct.pack(f"{order}{len(counts)}Q", *counts)
        if calls:
            values += struct.pack(f"{order}4IB7x", 24 + 16 * len(calls), 1, 0, 1, len(calls))
            values += b"".join(struct.pack(f"{order}QQ", 0x100 + i, n) for i, n in calls.items())
    if names is None:
        texts = [function[0].encode() for function in functions]
        names = name_chunk(texts[0], False) + b"\0" + name_chunk(b"\x01".join(texts[1:]), True)

    header = [0xFF6C70726F667281 if width == 8 else 0xFF6C70726F665281, version | flags]
    header += [0] * (version >= 7) + [len(functions), 0, len(counters) // 8, 0]
    header += [0] * (2 * (version >= 9) + 3 * (version >= 11))
    header += [len(names), (counters_at - 0x9000 * (version >= 8)) & mask]
    header += [0] * ((version >= 9) + 1 + 2 * (version >= 10)) + [1 + (version >= 10)]
    header += [0] * (version == 6)
    return (
        struct.pack(f"{order}{len(header)}Q", *header) + records + counters + padded(names) + values
    )


# Sparkles, protocol 1.0 and later

INSTANT, START, END = range(3)


def varint(number):
    return bytes([number]) if number < 251 else b"\xfd" + struct.pack("<Q", number)


def string(text):
    return varint(len(text.encode())) + text.encode()


def packet(name, payload=b""):
    return hashlib.sha256(name.encode()).digest() + struct.pack(">I", len(payload)) + payload


def clock(name, first, second):
    return packet(name, struct.pack(">QQ", first, second))


def page_header(thread, start, end, names, thread_name=None):
    named = b"\0" if thread_name is None else b"\1" + string(thread_name)
    table = b"".join(string(text) + bytes([kind]) + b"\0" * (kind == END) for text, kind in names)
    ticks = varint(start) + varint(end)
    return varint(thread) + varint(1 << 40) + named + ticks + varint(len(names)) + table


def page(thread, start, end, names, frames, thread_name=None):
    """`frames` is in hex."""
    parts = page_header(thread, start, end, names, thread_name), bytes.fromhex(frames)
    return b"".join(struct.pack(">Q", len(part)) + part for part in parts)


MACHINE = packet("MachineInfo", b"\1\0" + string("demo") + varint(77) + varint(2**64 - 1))
SHUTDOWN = packet("GracefulShutdown")


# Drone heap traces


def heap_trace(*words):
    return b"".join(struct.pack("<I", word ^ 0xC5ACCE55) for word in words)
