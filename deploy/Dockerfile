FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY workers workers
COPY sql sql
RUN pip install --no-cache-dir uv && uv venv /opt/hitherto \
    && uv pip install --python /opt/hitherto --no-cache --compile-bytecode --constraints constraints.txt . \
    # Only the embedded stack needs this.
    && uv pip uninstall --python /opt/hitherto py-rattler

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 hitherto && install -d -o hitherto /home/hitherto/.cache /home/hitherto/ledger
COPY --from=build /opt/hitherto /opt/hitherto
ENV PATH=/opt/hitherto/bin:$PATH
USER 10001
WORKDIR /home/hitherto
EXPOSE 8080
CMD ["hitherto", "serve", "--host", "0.0.0.0"]
