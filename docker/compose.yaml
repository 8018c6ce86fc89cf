# docker compose -f docker/compose.yaml run --rm --build sim|real [LAUNCH ARGUMENTS]
name: pickcell

x-display: &display
  DISPLAY: ${DISPLAY:-}

x-cell: &cell
  build: {context: .., dockerfile: docker/Dockerfile, target: cell}
  init: true
  stop_grace_period: 30s
  # The page and DDS listen on loopback, and frames travel through shared memory.
  network_mode: host
  ipc: host
  # To share that memory, this must be the user who runs the drivers.
  user: ${PICKCELL_USER:-1000:1000}
  volumes:
    # The working folder: rig and cell files are read from it, and records are written to it.
    - ${PICKCELL_FOLDER:-..}:/data
    - /tmp/.X11-unix:/tmp/.X11-unix:ro

services:
  sim:
    <<: *cell
    profiles: [sim]
    entrypoint: [/entrypoint.sh, ros2, launch, pickcell_bringup, cell.launch.py, "hardware:=sim"]
    environment:
      <<: *display
      # A domain of its own, so that it cannot command a real arm whose driver runs on this host.
      ROS_DOMAIN_ID: ${PICKCELL_SIM_DOMAIN_ID:-87}

  real:
    <<: *cell
    profiles: [real]
    entrypoint: [/entrypoint.sh, ros2, launch, pickcell_bringup, cell.launch.py, "hardware:=real"]
    command: ["rig:=rig/rig.yaml", "cell:=cell.yaml"]
    environment:
      <<: *display
      ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}
      # A Fast DDS profile of your own, by its path in the working folder. Without one, the cell uses its own.
      FASTRTPS_DEFAULT_PROFILES_FILE: ${PICKCELL_DDS_PROFILE:-}

  test:
    build: {context: .., dockerfile: docker/Dockerfile, target: test}
    profiles: [test]
    init: true
    # Each ROS process takes 32 MB, and Docker's default is 64 MB in all.
    shm_size: 4gb
