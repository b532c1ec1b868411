FROM python:3.11-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends curl git tmux \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 fleet \
    && install -d -o fleet -g fleet -m 700 /state

COPY requirements.lock /src/
RUN pip install --no-cache-dir -r /src/requirements.lock
COPY . /src
RUN pip install --no-cache-dir --no-deps /src

USER fleet
WORKDIR /home/fleet
ENV FLEET_HOME=/state LANG=C.UTF-8
CMD ["fleet", "--help"]
