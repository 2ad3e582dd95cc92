"""The DDS types against Unitree's, and their codec against that of Cyclone DDS."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("cyclonedds", reason="run: make g1")

from wtumi_g1.unitree import idl, lowlevel


def fill_randomly(values, rng):
    if values.dtype.names:
        for name in values.dtype.names:
            fill_randomly(values[name], rng)
    else:
        values[...] = rng.integers(0, 120, values.shape)


def to_nested_lists(value):
    if isinstance(value, np.ndarray):
        return to_nested_lists(value.tolist())
    if isinstance(value, tuple | list | bytes):
        return [to_nested_lists(element) for element in value]
    return value


def test_type_identifiers_match_unitree_sdk():
    expected_hashes = {  # the XTypes hashes of unitree_sdk2_python's classes
        idl.LowCmd: "42b0283aa7e1bb592ec898a0dbed",
        idl.LowState: "2be9706c9587e8d8afd8bfc6de7b",
        idl.BmsState: "0cdba6862498f554ba927ba18de0",
        idl.Request: "c47a4429fcbf539486498753c48f",
        idl.Response: "d1c32cc02214901a464a6c51325d",
    }
    hashes = {idl_type: idl_type.__idl__.get_type_id().value.hex() for idl_type in expected_hashes}
    assert hashes == expected_hashes


@given(
    seed=st.integers(0, 2**32),
    types=st.sampled_from([(idl.LowState, lowlevel.STATE_DTYPE), (idl.LowCmd, lowlevel.COMMAND_DTYPE)]),
)
def test_struct_codec_agrees_with_cyclone_dds(seed, types):
    idl_type, dtype = types
    message = lowlevel.make_zero_message(dtype)
    fill_randomly(message, np.random.default_rng(seed))
    library_codec = idl_type.__idl__

    decoded_by_library = library_codec.deserialize(idl_type.wrap(message).serialize())
    assert to_nested_lists(dataclasses.astuple(decoded_by_library)) == to_nested_lists(message)

    decoded_struct = idl_type.deserialize(library_codec.serialize(decoded_by_library)).value
    assert bytes(decoded_struct.data) == bytes(message.data)
