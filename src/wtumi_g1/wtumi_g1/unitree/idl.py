"""Unitree's DDS types. Importing this module requires Cyclone DDS.

The type names and the order of the fields are Unitree's wire format, and must not change.

Cyclone DDS decodes a state field by field, which takes 0.5 ms. `LowState` and `LowCmd` therefore keep their content
as a C struct of `lowlevel`, which one indexing operation converts to or from CDR.
"""

from typing import Any

import numpy as np
from cyclonedds.idl import annotations, make_idl_struct, types

from wtumi_core.signals import Array
from wtumi_g1.unitree import lowlevel

_PRIMITIVE_TYPES = {"|u1": types.uint8, "<i2": types.int16, "<u4": types.uint32, "<f4": types.float32}
_LITTLE_ENDIAN_CDR_HEADER = b"\0\1\0\0"
_TYPE_NAMES = {
    lowlevel.COMMAND_DTYPE: "LowCmd_",
    lowlevel.MOTOR_COMMAND_DTYPE: "MotorCmd_",
    lowlevel.STATE_DTYPE: "LowState_",
    lowlevel.MOTOR_STATE_DTYPE: "MotorState_",
    lowlevel.IMU_DTYPE: "IMUState_",
}


def _make_struct(module: str, name: str, **fields: Any) -> Any:
    return annotations.final(make_idl_struct(name, f"{module}.msg.dds_.{name}", fields))


def _to_idl_type(dtype: np.dtype[Any]) -> Any:
    if dtype.subdtype:
        return types.array[_to_idl_type(dtype.base), dtype.shape[0]]
    if dtype.names:
        fields = {name: _to_idl_type(dtype[name]) for name in dtype.names}
        return _make_struct("unitree_hg", _TYPE_NAMES[dtype], **fields)
    return _PRIMITIVE_TYPES[dtype.str]


def _list_primitives(dtype: np.dtype[Any], offset: int) -> list[tuple[int, int]]:
    """List the byte offset and size of each number in a value of `dtype` that starts at `offset`."""
    if dtype.subdtype:
        members = [(dtype.base, index * dtype.base.itemsize) for index in range(dtype.shape[0])]
    elif dtype.fields:
        members = [field[:2] for field in dtype.fields.values()]
    else:
        return [(offset, dtype.itemsize)]
    primitives = []
    for member_dtype, member_offset in members:
        primitives += _list_primitives(member_dtype, offset + member_offset)
    return primitives


def _map_struct_to_cdr(dtype: np.dtype[np.void]) -> tuple[Array, Array, int]:
    """Map the bytes of a C struct to those of its CDR encoding, which aligns each number but pads no struct.

    Returns:
        The index of each data byte in the struct, the index of the same byte in the encoding, and the size of the
        encoding in bytes, including its header.
    """
    struct_indices: list[int] = []
    cdr_indices: list[int] = []
    cdr_size = len(_LITTLE_ENDIAN_CDR_HEADER)
    for offset, size in _list_primitives(dtype, 0):
        cdr_size += -cdr_size % size  # alignment
        struct_indices += range(offset, offset + size)
        cdr_indices += range(cdr_size, cdr_size + size)
        cdr_size += size
    return np.array(struct_indices), np.array(cdr_indices), cdr_size


def _make_struct_backed_type(dtype: np.dtype[np.void]) -> Any:
    """Create the DDS type for `dtype` whose samples have one attribute, `value`, which is the C struct.

    `wrap(value)` creates a sample. The `value` of a received sample is None if the data is short or big-endian.
    """
    struct_indices, cdr_indices, cdr_size = _map_struct_to_cdr(dtype)
    sample_type = _to_idl_type(dtype)
    empty_cdr = np.frombuffer(_LITTLE_ENDIAN_CDR_HEADER.ljust(cdr_size, b"\0"), np.uint8)

    def wrap(value: Array | None) -> Any:
        sample = object.__new__(sample_type)
        sample.value = value
        return sample

    def serialize(sample: Any, **_: Any) -> bytes:
        data = empty_cdr.copy()
        data[cdr_indices] = np.frombuffer(sample.value.data, np.uint8)[struct_indices]
        return data.tobytes()

    def deserialize(data: bytes, **_: Any) -> Any:
        if len(data) < cdr_size or data[:2] != _LITTLE_ENDIAN_CDR_HEADER[:2]:
            return wrap(None)
        value = lowlevel.make_zero_message(dtype)
        np.frombuffer(value.data, np.uint8)[struct_indices] = np.frombuffer(data, np.uint8)[cdr_indices]
        return wrap(value)

    sample_type.wrap = wrap
    sample_type.serialize = serialize
    sample_type.deserialize = deserialize
    return sample_type


LowCmd = _make_struct_backed_type(lowlevel.COMMAND_DTYPE)
LowState = _make_struct_backed_type(lowlevel.STATE_DTYPE)

BmsState = _make_struct(
    "unitree_hg",
    "BmsState_",
    version_high=types.uint8,
    version_low=types.uint8,
    fn=types.uint8,
    cell_vol=types.array[types.uint16, 40],
    bmsvoltage=types.array[types.uint32, 3],
    current=types.int32,
    soc=types.uint8,  # state of charge, %
    soh=types.uint8,
    temperature=types.array[types.int16, 12],
    cycle=types.uint16,
    manufacturer_date=types.uint16,
    bmsstate=types.array[types.uint32, 5],
    reserve=types.array[types.uint32, 3],
)

Identity = _make_struct("unitree_api", "RequestIdentity_", id=types.int64, api_id=types.int64)
Lease = _make_struct("unitree_api", "RequestLease_", id=types.int64)
Policy = _make_struct("unitree_api", "RequestPolicy_", priority=types.int32, noreply=bool)
RequestHeader = _make_struct("unitree_api", "RequestHeader_", identity=Identity, lease=Lease, policy=Policy)
Request = _make_struct(
    "unitree_api", "Request_", header=RequestHeader, parameter=str, binary=types.sequence[types.uint8]
)
Status = _make_struct("unitree_api", "ResponseStatus_", code=types.int32)
ResponseHeader = _make_struct("unitree_api", "ResponseHeader_", identity=Identity, status=Status)
Response = _make_struct("unitree_api", "Response_", header=ResponseHeader, data=str, binary=types.sequence[types.uint8])
