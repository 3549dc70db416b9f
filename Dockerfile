FROM python:3.11-slim AS build

ENV PIP_NO_CACHE_DIR=1
RUN python -m venv /opt/workbench
# The requirements come first, so that a change of code does not install them again.
COPY requirements.txt requirements.lock /source/
RUN /opt/workbench/bin/pip install --requirement /source/requirements.txt --constraint /source/requirements.lock
COPY . /source
RUN /opt/workbench/bin/pip install --no-deps /source

FROM python:3.11-slim

ENV PATH=/opt/workbench/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    WORKBENCH_DATA_DIR=/data \
    WORKBENCH_CACHE_DIR=/data/cache

RUN useradd --system workbench && install -d -o workbench -m 700 /data
COPY --from=build /opt/workbench /opt/workbench

USER workbench
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["mapping-workbench"]
CMD ["serve", "--host", "0.0.0.0"]
