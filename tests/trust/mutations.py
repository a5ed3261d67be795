"""Seeded damage to bytes, text, JSON and protobuf messages. `draw` is a `random.Random`."""

import copy
import math
import re
from contextlib import suppress

from google.protobuf.descriptor import FieldDescriptor as Field

SMALL = [-3, -2, -1, 0, 0, 1, 1, 2, 3, 4, 5, 7, 33, 65]
EXTREME = [10**5, 2**31, -(2**31), 2**32 + 1, 2**48, 2**48 + 1, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, -1.0, 0.5, 1e-30, 1e9, 1e30, -1e38, math.inf, -math.inf, math.nan]
TEXTS = ["", " ", ":", "x:-1", "x:9", "^", "{}", "{0", "%s", "\0", "名", "²", "../x", "A" * 300]


def integer(draw):
    return draw.choice(EXTREME if draw.random() < 0.3 else SMALL)


def _spliced(items, draw):
    """Cut short, or with a stretch dropped, repeated or copied from elsewhere."""
    start, other = (draw.randint(0, len(items)) for _ in range(2))
    end = start + draw.choice([1, 1, 1, 2, 4, 16])
    return draw.choice(
        [
            items[:start],
            items[:start] + items[end:],
            items[:end] + items[start:],
            items[:start] + items[other : other + end - start] + items[end:],
            items[:start] + items[other : other + end - start] + items[start:],
        ]
    )


def of_bytes(data, draw):
    data = bytearray(data)
    for _ in range(draw.choice([1, 1, 2, 4])):
        if data and draw.random() < 0.7:
            # Headers and tables are at the front.
            at = draw.randrange(min(len(data), draw.choice([512, 2**30, 2**30])))
            data[at] = draw.choice([data[at] ^ 1 << draw.randrange(8)] * 3 + [0, 0x7F, 0xFF])
        else:
            data = _spliced(data, draw)
    return bytes(data)


def of_text(text, draw, extra=()):
    words = re.findall(r"\s*(?:\w+|\S)", text)
    for _ in range(draw.choice([1, 1, 2, 3])):
        if not words or draw.random() < 0.3:
            words = _spliced(words, draw)
            continue
        at = draw.randrange(len(words))
        numbers = [n for n, word in enumerate(words) if word.strip().isdigit()]
        if numbers and draw.random() < 0.4:
            number = draw.choice([integer(draw)] * 4 + [draw.choice(FLOATS), "9" * 5000])
            words[draw.choice(numbers)] = f" {number}"
        else:
            pool = draw.choice([words, TEXTS, extra or words, [draw.choice("([{-!") * 3000]])
            words[at : at + draw.randrange(2)] = [draw.choice(pool)]
    return "".join(words)


def of_json(document, draw):
    holder = [copy.deepcopy(document)]
    for _ in range(draw.choice([1, 1, 2, 3])):
        places = [(holder, 0)]
        for parent, key in places:
            if isinstance(value := parent[key], dict | list):
                keys = value if isinstance(value, dict) else range(len(value))
                places += [(value, each) for each in keys]
        parent, key = draw.choice(places)
        value, values = parent[key], [each[name] for each, name in places]
        alike = [each for each in values if type(each) is type(value)]
        odd = [None, True, [], {}, [value], [value] * 40, 10**400, *FLOATS[3::3], *TEXTS[::2]]
        if (choice := draw.random()) < 0.15 and parent is not holder:
            del parent[key]
        elif choice < 0.25 and isinstance(value, list):
            parent[key] = copy.deepcopy(_spliced(value, draw))
        elif choice < 0.7:
            is_number = type(value) is int
            parent[key] = integer(draw) if is_number else copy.deepcopy(draw.choice(alike))
        else:
            parent[key] = copy.deepcopy(draw.choice(draw.choice([odd, odd, values])))
    return holder[0]


def of_message(message, draw, words=()):
    """Edits it in place. `words`, such as the names of operators, may replace a string."""
    for _ in range(draw.choice([1, 1, 1, 2, 3])):
        # Kinds of field are drawn first, so that a rare one is hit as often as a common one.
        places, texts = {}, []
        for each in _messages(message):
            for field, value in each.ListFields():
                places.setdefault(field, []).append(each)
                if field.type == Field.TYPE_STRING:
                    texts += value if field.is_repeated else [value]
        if not places:
            break
        field = draw.choice(list(places))
        owner = draw.choice(places[field])
        if draw.random() < 0.15:  # perhaps one that is not set, which changes an attribute's type
            field = draw.choice(list(owner.DESCRIPTOR.fields))
        pools = [texts or TEXTS, texts or TEXTS, TEXTS]
        pools += [words] * 6 if words and field.name in ("op", "op_type", "type") else []
        with suppress(ValueError, TypeError):  # the field cannot hold it
            _edit(owner, field, draw, draw.choice(pools), places.get(field, [owner]))
    return message


def _is_map(field):
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _messages(root):
    found = [root]
    for message in found:
        for field, value in message.ListFields():
            if _is_map(field):
                found += [value[key] for key in sorted(value) if hasattr(value[key], "ListFields")]
            elif field.message_type:
                found += value if field.is_repeated else [value]
    return found


def _edit(owner, field, draw, texts, others):
    value = getattr(owner, field.name)
    if draw.random() < 0.1:
        owner.ClearField(field.name)
    elif _is_map(field):
        _edit_map(value, getattr(draw.choice(others), field.name), draw)
    elif field.is_repeated:
        items = [copy.deepcopy(each) for each in value]
        if items and not field.message_type and draw.random() < 0.6:
            at = draw.randrange(len(items))
            items[at] = _scalar(field, items[at], draw, texts)
        elif items and draw.random() < 0.7:
            items = _spliced(items, draw) if draw.random() < 0.8 else items[::-1]
        elif field.message_type:
            items += [copy.deepcopy(each) for each in getattr(draw.choice(others), field.name)[:1]]
        else:
            items.insert(draw.randint(0, len(items)), _scalar(field, b"", draw, texts))
        del value[:]
        value.extend(items)
    elif field.message_type:
        value.CopyFrom(copy.deepcopy(getattr(draw.choice(others), field.name)))
        value.SetInParent()
    else:
        setattr(owner, field.name, _scalar(field, value, draw, texts))


def _edit_map(table, other, draw):
    if not (table and other):
        return
    key, other_key = draw.choice(sorted(table)), draw.choice(sorted(other))
    given = copy.deepcopy(other[other_key])
    if draw.random() < 0.4:
        del table[key]
    elif hasattr(given, "ListFields"):
        table[draw.choice([key, key, other_key])].CopyFrom(given)
    else:
        table[key] = given


def _scalar(field, old, draw, texts):
    if field.type == Field.TYPE_STRING:
        return draw.choice(texts)
    if field.type == Field.TYPE_BYTES:
        if len(old) >= 4 and len(old) % 4 == 0 and draw.random() < 0.6:  # an element of a tensor
            width = 8 if len(old) % 8 == 0 and draw.random() < 0.5 else 4
            at, number = draw.randrange(0, len(old), width), integer(draw) % 256**width
            return old[:at] + number.to_bytes(width, "little") + old[at + width :]
        return of_bytes(old, draw) if draw.random() < 0.5 else draw.choice(texts).encode()
    if field.type in (Field.TYPE_FLOAT, Field.TYPE_DOUBLE):
        return draw.choice(FLOATS)
    if field.type == Field.TYPE_BOOL:
        return not old
    is_kind = field.type == Field.TYPE_ENUM or field.name.endswith("type")
    return draw.randrange(30) if is_kind and draw.random() < 0.8 else integer(draw)
