FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/newsarena \
    && /opt/newsarena/bin/pip install --no-cache-dir --constraint /source/requirements.lock /source

FROM python:3.12-slim
# A new volume takes the owner of the directory that it is mounted on.
RUN useradd --create-home --uid 10001 newsarena \
    && install --directory --owner newsarena /data /secrets
COPY --from=build /opt/newsarena /opt/newsarena
ENV PATH=/opt/newsarena/bin:$PATH NEWSARENA_HOME=/data PYTHONUNBUFFERED=1
USER newsarena
WORKDIR /data
EXPOSE 8000
CMD ["newsarena", "up", "--host", "0.0.0.0", "--port", "8000"]
