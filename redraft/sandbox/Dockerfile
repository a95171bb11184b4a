# The image that programs run in: any Linux with Python 3.10 or later, and pip or NumPy.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}
RUN python3 -c "import numpy" 2>/dev/null || python3 -m pip install --no-cache-dir numpy==2.4.6
