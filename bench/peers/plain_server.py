"""Answers `/run_code` on a Unix socket, with a new Python for each request. It isolates nothing."""

import asyncio
import sys
from asyncio.subprocess import PIPE

import uvicorn
from fastapi import FastAPI

app = FastAPI()


@app.post("/run_code")
async def run_code(request: dict) -> dict:
    command = (sys._base_executable, "-I", "-S", "-c", request["code"])  # the quickest start
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=PIPE)
    stdout, stderr = await process.communicate(request["stdin"].encode())
    result = {"status": "Finished", "stdout": stdout.decode(), "stderr": stderr.decode()}
    return {"status": "Failed" if process.returncode else "Success", "run_result": result}


if __name__ == "__main__":
    uvicorn.run(app, uds=sys.argv[1], log_level="warning")
