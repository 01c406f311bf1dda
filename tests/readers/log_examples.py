"""Small synthetic logs in each format, built from the formats' descriptions."""

import csv
import json
import zipfile
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import zstandard

CHATS = {
    "007": [("system", "Mind the desk."), ("user", "Room?"), ("assistant", 'Yes; "7",\nupstairs.')],
    "NA": [("assistant", "NA"), ("user", "007"), ("user", "Café?"), ("assistant", "")],
}


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def messages(chat):
    return [said(*pair) for pair in chat]


def write_text(path, text):
    path.write_bytes(text.encode())
    return path


def write_lines(path, records):
    return write_text(path, "".join(json.dumps(record) + "\n" for record in records))


def write_json(path, value):
    return write_text(path, json.dumps(value, indent=1))


def write_parquet(path, records):
    pq.write_table(pa.Table.from_pylist(records), path)
    return path


def write_eval(path, members):
    """As Inspect packs them: in Zstandard, which zipfile cannot write, and in more than one frame."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in members:
            content = json.dumps(value).encode()
            archive.writestr(name, zstandard.compress(content[:9]) + zstandard.compress(content[9:]))
            member = archive.infolist()[-1]
            member.compress_type, member.file_size, member.CRC = 93, len(content), zlib.crc32(content)
    return path


def header(**task):
    return {"version": 2, "status": "success", "eval": {"task": "desk", **task}}


def openai(folder, chats):
    return write_lines(folder / "log.jsonl", [{"id": i, "messages": messages(c)} for i, c in chats.items()])


def sharegpt(folder, chats):
    names = {"system": "system", "user": "human", "assistant": "gpt"}
    records = [
        {"id": name, "conversations": [{"from": names[role], "value": text} for role, text in chat]}
        for name, chat in chats.items()
    ]
    return write_json(folder / "log.json", records)


def parquet(folder, chats):
    return write_parquet(
        folder / "log.parquet", [{"id": i, "messages": messages(c)} for i, c in chats.items()]
    )


def table(folder, chats):
    with (folder / "log.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [(name, *pair) for name, chat in chats.items() for pair in chat]
        csv.writer(file).writerows([("conversation_id", "role", "content"), *rows])
    return folder / "log.csv"


def inspect_json(folder, chats):
    samples = [{"id": name, "epoch": 1, "messages": messages(chat)} for name, chat in chats.items()]
    return write_json(folder / "inspect.json", header() | {"samples": samples})


def inspect_eval(folder, chats):
    samples = json.loads(inspect_json(folder, chats).read_text())["samples"]
    members = [(f"samples/{n}_epoch_1.json", sample) for n, sample in enumerate(samples)]
    return write_eval(folder / "log.eval", [*members[::-1], ("header.json", header())])


def wildchat_row(identifier, text="Hello."):
    """Everything that could identify the writer is spelled MARK."""
    who = {"hashed_ip": "MARK", "state": "MARK", "country": "MARK", "header": {"user-agent": "MARK"}}
    turn = {"turn_identifier": identifier, "toxic": False, "language": "English"}
    conversation = [said("user", text, **turn, **who), said("assistant", "Hi.", **turn, timestamp="MARK")]
    row = {"conversation_hash": "MARK", "model": "gpt-4", "timestamp": "MARK", "conversation": conversation}
    return row | {"turn": 1, "language": "English", "detoxify_moderation": [{"toxicity": 0.0}] * 2, **who}


FORMATS = [openai, sharegpt, parquet, table, inspect_json, inspect_eval]
