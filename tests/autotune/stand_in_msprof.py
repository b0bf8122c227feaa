"""Stands in for `msprof op`: it enforces the documented rules, and looks the time up.

card.json, beside it, has the time of each launch. A negative one spoils an output.
It tests the loop and says nothing of a card.
"""

import json
import math
import os
import random
import sys
from pathlib import Path

ITEM_BYTES = {"bool": 1, "bfloat16": 2, "float16": 2, "float32": 4, "float64": 8}
ITEM_BYTES |= {f"{u}int{bits}": bits // 8 for u in ("", "u") for bits in (8, 16, 32, 64)}
MAGICS = [f"RT_DEV_BINARY_MAGIC_ELF{end}" for end in ("", "_AIVEC", "_AICUBE")]
NOISE = 0.01


def launch_key(shapes, tiling_key, block_dim, data):
    return json.dumps([shapes, tiling_key, block_dim, data.hex()])


def parse(path):
    for owned in (path.stat(), path.parent.stat()):
        assert owned.st_uid == os.getuid()
        assert not owned.st_mode & 0o022
    config = json.loads(path.read_bytes())
    assert config["kernel_name"]
    assert Path(config["kernel_path"]).is_file()
    assert config["mode"] == "onboard"
    assert config["magic"] in MAGICS
    assert all(type(config[key]) is int for key in ("blockdim", "device_id", "tiling_key"))
    (case,) = config["test_cases"]
    assert case["case_name"]
    *tensors, workspace, tiling = case["param_desc"]
    if config["magic"] == MAGICS[0]:  # a mixed kernel
        assert tensors.pop(0) == {"param_type": "fftsAddr", "data_size": 8}
    assert (workspace["param_type"], tiling["param_type"]) == ("workspace", "tiling")
    sizes = [workspace["user_workspace_size"], tiling["tiling_data_size"]]
    for tensor in tensors:
        assert tensor["param_type"] in ("input", "output")
        assert tensor["name"]
        assert tensor["shape"]
        sizes.append(math.prod(tensor["shape"]) * ITEM_BYTES[tensor["type"]])
        if tensor["param_type"] == "input":
            assert Path(tensor["data_path"]).stat().st_size == sizes[-1]
    assert all(0 < size <= 30 * 2**30 for size in sizes)
    data = Path(tiling["tiling_data_path"]).read_bytes()
    assert len(data) == tiling["tiling_data_size"]
    outputs = {
        t["name"]: n for t, n in zip(tensors, sizes[2:], strict=False) if "data_path" not in t
    }
    return config, [tensors[0]["shape"], sizes[2]], data, outputs


def main():
    assert sys.argv[1] == "op"
    flags = dict(flag.split("=", 1) for flag in sys.argv[2:])
    config, first_input, data, outputs = parse(Path(flags["--config"]))
    key, blocks = config["tiling_key"], config["blockdim"]
    card = json.loads(Path(__file__).with_name("card.json").read_bytes())
    run = "/".join(flags["--output"].split("/")[-2:])
    noise = random.Random(run).lognormvariate(0, NOISE)
    time_us = card[launch_key(first_input, key, blocks, data)] * noise
    saved = Path("msopt_test_result", config["test_cases"][0]["case_name"])
    saved.mkdir(parents=True, exist_ok=True)
    for name, size_bytes in outputs.items():
        (saved / f"{name}.bin").write_bytes(bytes([time_us < 0]) + bytes(size_bytes - 1))
    time_us = abs(time_us)
    folder = Path(flags["--output"], f"OPPROF_20260101000000_{os.getpid()}")
    folder.mkdir()
    with (folder / "OpBasicInfo.csv").open("w") as file:
        print("Op Name,Task Duration(us),Block Dim,Current Freq,Rated Freq,", file=file)
        print(f"{config['kernel_name']}_{key},{time_us:.6f},{blocks},1800,1800,", file=file)


if __name__ == "__main__":
    main()
