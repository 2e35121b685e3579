"""What the numbers in the arrays of a call stand for."""

import numpy as np

WIDE_TYPES = ("float64", "float128", "int32", "int64", "uint32", "uint64")
#: No recorder gives 64 bits, and Python's own integers become those.
PCM_TYPES = ("int8", "int16", "int32", "uint8", "uint16", "uint32")


def is_integer(dtype: str) -> bool:
    return dtype.startswith(("int", "uint"))


def takes_pcm(dtypes: set[str], pcm: bool | None, by_chain: bool, standardizes: bool) -> bool:
    """Whether the integers among these are PCM. It stops where that is in doubt."""
    integers = sorted(filter(is_integer, dtypes))
    floats = sorted(dtype for dtype in dtypes if "float" in dtype)
    if by_chain if pcm is None else pcm:
        if others := [dtype for dtype in integers if dtype not in PCM_TYPES]:
            raise TypeError(
                f"this call takes integers as PCM, and the full scale of {others[0]} is unknown; "
                "give the type that was recorded, such as int16, or pcm=False for their values"
            )
        return True
    doubtful = [dtype for dtype in integers if dtype in PCM_TYPES]
    if pcm is None and doubtful and floats and not standardizes:
        raise ValueError(
            f"some signals are of {doubtful[0]} and some of {floats[0]}, so their scales may "
            "differ; give pcm=True if the integers are PCM, or pcm=False for their values"
        )
    return False


def pcm_scale(dtype: str) -> tuple[float, float]:
    """What to subtract from PCM, and the factor that then gives -1 to 1. Floats are so already."""
    if not is_integer(dtype):
        return 0.0, 1.0
    half = 2.0 ** (np.iinfo(dtype).bits - 1)
    return half if dtype.startswith("u") else 0.0, 1 / half


def sample_type(dtypes: set[str], is_pcm: bool) -> str:
    """The type in which the engine gets samples of these. To the engine, int16 is PCM."""
    for dtype in dtypes:
        if not dtype.startswith(("float", "bfloat", "int", "uint", "bool", "complex")):
            raise TypeError(f"samples must be numbers, and these are of {dtype}")
    if is_pcm and dtypes == {"int16"}:
        return "int16"
    if any(dtype.startswith("complex") for dtype in dtypes):
        if not all(dtype.startswith("complex") for dtype in dtypes):
            raise TypeError("the signals of a call must be all real, or all complex")
        return "complex64" if dtypes <= {"complex32", "complex64"} else "complex128"
    return "float32" if dtypes.isdisjoint(WIDE_TYPES) else "float64"
