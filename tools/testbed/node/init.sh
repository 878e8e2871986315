#!/bin/busybox sh
# The guest's first process. If it ends, the kernel panics and QEMU exits.
# shellcheck shell=dash
set -eu
# The kernel passes the settings of its command line that it does not know as variables.
: "${guest:?runs only in the guest}" "${shell_port:?}"

export PATH=/usr/sbin:/usr/bin:/sbin:/bin:/busybox
/bin/busybox mkdir -p /busybox /proc /sys /dev /run /tmp /var/log
/bin/busybox --install -s /busybox

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mountpoint -q /dev || mount -t devtmpfs devtmpfs /dev
mkdir -p /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /run
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --make-rshared /

for module in /modules/*; do insmod "$module"; done
hostname -F /etc/hostname
ip link set lo up
ip link set eth0 up
ip address add "$guest/24" dev eth0

containerd >/var/log/containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.2; done
nc -ll -p "$shell_port" -e /busybox/sh &

# The kubelet's garbage collector counts a container that is still starting as dead. Keeping only
# one, the default, it would then remove the run before, and the pod's lastState with it.
kubelet --config=/etc/kubernetes/kubelet.json --kubeconfig=/etc/kubernetes/kubeconfig \
  --maximum-dead-containers-per-container=2 "--node-ip=$guest" \
  >/var/log/kubelet.log 2>&1 || tail /var/log/kubelet.log
