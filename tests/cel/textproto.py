"""Reads protobuf's text format without a schema: a message is a dict of lists."""

import re

TOKEN = re.compile(
    rb"""\s+|\#[^\n]*|("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\[[\w./]+/[\w.]+\]|[\w.+-]+|.)""", re.S
)
ESCAPE = re.compile(rb"\\([0-7]{1,3}|[xX][0-9a-fA-F]{1,2}|u.{4}|U.{8}|.)", re.S)
LETTERS = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))


def unescape(match):
    code = match[1]
    if code[:1].isdigit():
        return bytes([int(code, 8)])
    if code[:1] in b"xX":
        return bytes([int(code[1:], 16)])
    if code[:1] in b"uU":
        return chr(int(code[1:], 16)).encode()
    return bytes([LETTERS.get(code[0], code[0])])


def read_message(tokens):
    message = {}
    while tokens and (name := tokens.pop()) != b"}":
        if name in b",;":
            continue
        if tokens[-1] == b":":
            tokens.pop()
        message.setdefault(name.decode(), []).append(read_value(tokens))
    return message


def read_value(tokens):
    if tokens[-1][:1] not in b"\"'":
        token = tokens.pop()
        return read_message(tokens) if token == b"{" else token
    text = b""
    while tokens and tokens[-1][:1] in b"\"'":
        text += ESCAPE.sub(unescape, tokens.pop()[1:-1])
    return text


def parse(data):
    return read_message([token for token in reversed(TOKEN.findall(data)) if token])
