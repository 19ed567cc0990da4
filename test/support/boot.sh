#!/bin/sh
# boot.sh ROOT CGROUP: runs ROOT's systemd as the first process of a container. The kernel's settings are read-only
# there, and it can manage only the control groups below CGROUP.
set -eu
if [ $$ != 1 ]; then
  echo $$ >"$2/cgroup.procs"
  exec unshare --pid --fork --kill-child --mount --uts --ipc --cgroup sh "$0" "$1"
fi
mount --bind "$1" "$1"
cd "$1"
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do cp -a "/dev/$device" dev/; done
mkdir -p old
pivot_root . old
umount -l /old
mount --make-rshared /
exec setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio,-syslog,-audit_read,-audit_control,-audit_write \
  env -i container=picket-test /lib/systemd/systemd systemd.mask=getty.target systemd.mask=timers.target
