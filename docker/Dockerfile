# The simulated cell, set up by ./run. See docs/install.md.
FROM ubuntu:24.04

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/*

COPY --chown=ubuntu:ubuntu . /home/ubuntu/pickcell
USER ubuntu
WORKDIR /home/ubuntu/pickcell
RUN ./run pickcell --version

ENTRYPOINT ["./run"]
CMD ["demo"]
