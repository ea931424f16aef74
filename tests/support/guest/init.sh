#!/busybox sh
# shellcheck shell=dash
# The guest's first process. It moves to a root that has the host's programs, and then runs the
# scripts that appear in /shared/commands.
set -e
export PATH=/parts/usr/bin:/parts/usr/sbin:/kubernetes:/build/bin:/tools:/usr/bin:/usr/sbin
/busybox mkdir -p /tools
/busybox --install -s /tools

if [ "$1" != second-stage ]; then
  for module in /modules/*.ko; do insmod "$module"; done
  # A container runtime cannot pivot away from the initial root.
  mkdir /new
  mount -t tmpfs -o size=90% root /new
  cd /new
  mkdir -p usr parts build kubernetes shared proc sys dev etc run tmp var/lib var/log
  for share in usr parts build kubernetes; do
    mount -t 9p -o trans=virtio,msize=512000,cache=loose,ro "$share" "$share"
  done
  mount -t 9p -o trans=virtio,msize=512000 shared shared
  ln -s usr/bin usr/sbin usr/lib usr/lib64 .
  ln -s ../run var/run
  mount -t devtmpfs dev dev
  cp /busybox /init .
  exec switch_root /new /init second-stage
fi

mount -t proc proc /proc
mount -t sysfs sys /sys
if grep -q kerf.cgroup=1 /proc/cmdline; then
  mount -t tmpfs cgroup /sys/fs/cgroup
  for controller in cpu,cpuacct cpuset memory pids devices freezer blkio hugetlb; do
    mkdir "/sys/fs/cgroup/$controller"
    mount -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller"
  done
  ln -s cpu,cpuacct /sys/fs/cgroup/cpu
  ln -s cpu,cpuacct /sys/fs/cgroup/cpuacct
else
  mount -t cgroup2 cgroup /sys/fs/cgroup
fi
mkdir -p /dev/pts /dev/shm
mount -t devpts pts /dev/pts
mount --make-rshared /
hostname guest
echo '127.0.0.1 localhost guest' >/etc/hosts
echo 'root:x:0:0::/:/bin/sh' >/etc/passwd
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
touch /etc/resolv.conf
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2

set +e
number=1
while true; do
  stem=/shared/commands/$number
  until [ -e "$stem.sh" ]; do sleep 0.5; done
  sh -e "$stem.sh" >"$stem.out" 2>&1
  echo $? >"$stem.draft"
  mv "$stem.draft" "$stem.status"
  number=$((number + 1))
done
