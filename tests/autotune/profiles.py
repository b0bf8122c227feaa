"""Made-up profiles, in the layouts of the real ones."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from autotune.store.files import csv_text

VECTOR = "AI_VECTOR_CORE"
HEADER = [
    *("Name", "Type", "Accelerator Core", "Start Time(us)", "Duration(us)", "Block Dim"),
    *("Input Shapes", "Input Data Types", "Output Shapes", "Output Data Types"),
    *("aiv_time(us)", "aiv_total_cycles", "aiv_vec_time(us)", "aiv_mte2_time(us)"),
]
EPOCH_US = 1736408883704000


class Task(NamedTuple):
    type: str
    inputs: str = "N/A"
    dtypes: str = "N/A"
    outputs: str = "N/A"
    time_us: float = 10
    blocks: int = 48
    mhz: int = 1800
    engine: str = VECTOR
    start_us: float | None = None
    output_dtypes: str | None = None

    def cells(self, number):
        start_us = EPOCH_US + (1000 * number if self.start_us is None else self.start_us)
        shapes = [text if text == "N/A" else f'"{text}"' for text in (self.inputs, self.outputs)]
        busy_us = 0.8 * self.time_us * (self.engine == VECTOR)
        return [
            *(f"{self.type}_1", self.type, self.engine, f"{start_us}\t", self.time_us, self.blocks),
            *(shapes[0], self.dtypes, shapes[1], self.output_dtypes or self.dtypes.split(";")[0]),
            *(busy_us, round(busy_us * self.blocks * self.mhz), busy_us / 4, busy_us / 2),
        ]


def written(tasks, name="kernel_details.csv"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(csv_text(HEADER, (task.cells(n) for n, task in enumerate(tasks))))
    return path


def exported(tasks, name="ascend_pytorch_profiler_0.db"):
    strings = {}

    def number(text):
        return strings.setdefault(text, len(strings))

    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(name)) as database, database:
        database.executescript("""
            CREATE TABLE STRING_IDS (id, value);
            CREATE TABLE TASK (globalTaskId, startNs, endNs, deviceId);
            CREATE TABLE TASK_PMU_INFO (globalTaskId, name, value);
            CREATE TABLE COMMUNICATION_OP (opName, opType, startNs, endNs);
            CREATE TABLE COMPUTE_TASK_INFO (globalTaskId, blockDim, name, opType, taskType,
                inputShapes, inputDataTypes, outputShapes, outputDataTypes)""")

        def insert(table, *row):
            database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)

        for n, task in enumerate(tasks):
            cells = task.cells(n)
            start_ns = 1000 * int(cells[3])
            span = start_ns, start_ns + round(1000 * task.time_us)
            if task.engine == "HCCL":
                insert("COMMUNICATION_OP", *map(number, cells[:2]), *span)
                continue
            insert("TASK", n, *span, 3)
            insert("COMPUTE_TASK_INFO", n, task.blocks, *map(number, cells[:3] + cells[6:10]))
            counters = "aiv_total_time", "aiv_total_cycles", "aiv_vec_time", "aiv_mte2_time"
            for counter, value in zip(counters, cells[10:], strict=True):
                insert(
                    "TASK_PMU_INFO", n, number(counter), value * (1000 if "time" in counter else 1)
                )
        for text, n in strings.items():
            insert("STRING_IDS", n, text)
    return Path(name)
