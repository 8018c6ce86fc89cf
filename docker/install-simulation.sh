#!/bin/bash
# What the simulated cell needs on Ubuntu 24.04 and rosdep has no key for: Gazebo's Python
# bindings, from OSRF's repository, and Mesa's software renderer. Run as root.
set -euo pipefail

osrf=https://packages.osrfoundation.org
key=/usr/share/keyrings/pkgs-osrf-archive-keyring.gpg

# apt refuses a repository that is listed twice with different keys.
if ! grep -rqsE '^(deb|URIs:) .*osrfoundation.org/gazebo/ubuntu-stable' /etc/apt/sources.list.d; then
    curl --fail --silent --show-error --location --output "$key" "$osrf/gazebo.gpg"
    echo "deb [signed-by=$key] $osrf/gazebo/ubuntu-stable noble main" > /etc/apt/sources.list.d/gazebo-stable.list
fi
apt-get update
apt-get install --yes --no-install-recommends \
    python3-gz-msgs11 python3-gz-transport14 libegl1 libegl-mesa0 libgl1-mesa-dri
