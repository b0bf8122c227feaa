"""Element types as C++ and the graph engine name them."""

import struct
from collections.abc import Mapping
from typing import NamedTuple


class Dtype(NamedTuple):
    code: int
    """Its `ge::DataType`."""
    cpp: str


DTYPES: Mapping[str, Dtype] = {
    "float32": Dtype(0, "float"),
    "float16": Dtype(1, "half"),
    "int8": Dtype(2, "int8_t"),
    "int32": Dtype(3, "int32_t"),
    "uint8": Dtype(4, "uint8_t"),
    "int16": Dtype(6, "int16_t"),
    "uint16": Dtype(7, "uint16_t"),
    "uint32": Dtype(8, "uint32_t"),
    "int64": Dtype(9, "int64_t"),
    "uint64": Dtype(10, "uint64_t"),
    "float64": Dtype(11, "double"),
    "bool": Dtype(12, "bool"),
    "bfloat16": Dtype(27, "bfloat16_t"),
}
DTYPE_OF_CODE = {dtype.code: name for name, dtype in DTYPES.items()}


class ScalarType(NamedTuple):
    letter: str
    """As `struct` reads it."""

    @property
    def size_bytes(self) -> int:
        return struct.calcsize("<" + self.letter)


SCALAR_TYPES: Mapping[str, ScalarType] = {
    name: ScalarType(letter)
    for letter, names in {
        "?": "bool",
        "b": "int8_t,char,signed char",
        "B": "uint8_t,unsigned char",
        "h": "int16_t,short,short int",
        "H": "uint16_t,unsigned short,short unsigned int,bfloat16_t",
        "i": "int32_t,int",
        "I": "uint32_t,unsigned,unsigned int",
        "q": "int64_t,long,long int,long long,long long int",
        "Q": "uint64_t,size_t,unsigned long,long unsigned int,long long unsigned int",
        "e": "half,_Float16",
        "f": "float",
        "d": "double",
    }.items()
    for name in names.split(",")
}
