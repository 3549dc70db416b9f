FROM python:3.11-slim

ENV PYTHONUNBUFFERED=1 \
    PIP_NO_CACHE_DIR=1 \
    WORKBENCH_DATA_DIR=/data \
    WORKBENCH_CACHE_DIR=/data/cache

# The requirements come first, so that a change of code does not install them again.
COPY requirements.txt /source/
RUN pip install --requirement /source/requirements.txt
COPY . /source
RUN pip install --no-deps /source \
    && useradd --system workbench \
    && install -d -o workbench -m 700 /data

USER workbench
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["mapping-workbench"]
CMD ["serve", "--host", "0.0.0.0"]
