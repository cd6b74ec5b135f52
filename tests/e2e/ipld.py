"""Just enough of CIDs, dag-cbor and CAR files to check the product's from outside."""

import base64
import hashlib
import io

RAW, DAG_PB, DAG_CBOR, DAG_JSON = 0x55, 0x70, 0x71, 0x0129
CARV2_PRAGMA = b"\x0a\xa1\x67version\x02"


def cid_of(codec, block):
    """A binary CIDv1 with SHA-256."""
    return b"\x01" + _varint(codec) + b"\x12\x20" + hashlib.sha256(block).digest()


def inline_cid(codec, block):
    """A binary CIDv1 with the identity hash, which holds the block itself."""
    return b"\x01" + _varint(codec) + b"\x00" + _varint(len(block)) + block


def cid_text(cid):
    return "b" + base64.b32encode(cid).decode().lower().rstrip("=")


def link(cid):
    """Of a CID with fewer than 255 bytes."""
    size = len(cid) + 1
    return b"\xd8\x2a" + bytes([0x40 + size] if size < 24 else [0x58, size]) + b"\x00" + cid


def cbor_list(*items):
    """Of fewer than 24 encoded items."""
    return bytes([0x80 + len(items)]) + b"".join(items)


def chain(length):
    """Blocks by CID, oldest first. Each is a list of its number and a link to the one before."""
    blocks, previous = {}, []
    for number in range(length):
        block = cbor_list(b"\x68" + b"%08d" % number, *previous)
        blocks[cid := cid_of(DAG_CBOR, block)] = block
        previous = [link(cid)]
    return blocks


def car_header(*roots):
    return car_section(b"\xa2\x65roots" + cbor_list(*map(link, roots)) + b"\x67version\x01")


def car_section(body):
    return _varint(len(body)) + body


def car_blocks(blocks):
    return b"".join(car_section(cid + block) for cid, block in blocks.items())


def write_car(root, blocks):
    return car_header(root) + car_blocks(blocks)


def read_car(car):
    """The blocks of a CARv1 or CARv2 file, by binary CID."""
    if car.startswith(CARV2_PRAGMA):
        offset, size = (int.from_bytes(car[at:][:8], "little") for at in (27, 35))
        car = car[offset:][:size]
    stream = io.BytesIO(car)
    stream.read(_read_varint(stream))
    blocks = {}
    while stream.tell() < len(car):
        section = stream.read(_read_varint(stream))
        cid = io.BytesIO(section)
        # A CIDv0 is a bare multihash: it has no version or codec before its code and length.
        fields = [_read_varint(cid) for _ in range(2 if section[0] == 0x12 else 4)]
        end = cid.tell() + fields[-1]
        blocks[section[:end]] = section[end:]
    return blocks


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _read_varint(stream):
    (byte,) = stream.read(1)
    return byte if byte < 128 else byte & 127 | _read_varint(stream) << 7
