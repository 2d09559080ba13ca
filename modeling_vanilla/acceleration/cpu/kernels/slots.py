"""Which slots of the cache each beam sees.

Each computed token takes the next free slot, and notes the slot of the token before it. Following those notes gives a
beam the keys of its ancestors, so the cache is never reordered.
"""

from typing import Any

from .compiling import kernel

NO_SLOT = -1


@kernel
def take_slots(
    tokens: Any,
    wanted: Any,
    last_slots: Any,
    sentence_spans: Any,
    row_of: Any,
    row_tokens: Any,
    own_spans: Any,
    own_keys: Any,
    source_spans: Any,
    earlier_slots: Any,
    first_slot: int,
) -> int:
    """Gives each wanted beam a row and a slot, and lists the keys that it sees."""
    row = listed = 0
    for sentence in range(len(tokens)):
        for beam in range(tokens.shape[1]):
            row_of[sentence, beam] = row if wanted[sentence, beam] else -1
            if not wanted[sentence, beam]:
                continue
            slot = first_slot + row
            earlier_slots[slot], last_slots[sentence, beam] = last_slots[sentence, beam], slot
            row_tokens[0, row], own_spans[row, 0] = tokens[sentence, beam], listed
            while slot != NO_SLOT:
                own_keys[0, listed], slot = slot, earlier_slots[slot]
                listed += 1
            own_spans[row, 1] = listed
            source_spans[row, 0], source_spans[row, 1] = sentence_spans[sentence, 0], sentence_spans[sentence, 1]
            row += 1
    return row
