# One image for CUDA and CPU: torch's Linux wheels carry the CUDA libraries, so
# `docker run --gpus all` needs only the host's driver, and without it the CPU is used.
FROM python:3.14-slim

WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY conf conf
COPY hydra_plugins hydra_plugins
COPY plantnet plantnet
# The ranges are in pyproject.toml.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir ".[all]" \
    && useradd --create-home --uid 1000 plantnet \
    && install -d -o plantnet /workspace

USER 1000
WORKDIR /workspace
ENV PLANTNET_DATA=/workspace/data \
    PLANTNET_CACHE=/workspace/cache \
    HF_HOME=/workspace/cache/huggingface
ENTRYPOINT ["plantnet"]
CMD ["--help"]
