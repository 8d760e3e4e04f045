#!/bin/sh
# Usage: build.sh FOLDER PYTHON REQUIREMENTS
# Builds a Debian box for libvirt, and the kernel that boots it. The guest will have no network, so the box
# carries the wheels of REQUIREMENTS, and an apt repository that holds the package `hello`. NumPy is
# installed beforehand, since that takes an emulated guest minutes.
set -eu
PATH=$PATH:/usr/sbin
cd "$1"

mkdir -p overlay/etc/systemd/network overlay/etc/sudoers.d overlay/opt/debs
"$2" -m pip download --quiet --requirement "$3" --dest overlay/opt/wheels --only-binary :all: \
    --python-version 3.11 --platform manylinux2014_x86_64 --platform manylinux_2_28_x86_64
printf '[install]\nno-index = true\nfind-links = /opt/wheels\n' > overlay/etc/pip.conf
printf '[Match]\nName=e*\n[Network]\nAddress=10.0.2.15/24\n' > overlay/etc/systemd/network/guest.network
echo '/dev/vda / ext4 defaults 0 0' > overlay/etc/fstab
echo box > overlay/etc/hostname
echo '127.0.0.1 localhost box' > overlay/etc/hosts
echo 'vagrant ALL=(ALL) NOPASSWD: ALL' > overlay/etc/sudoers.d/vagrant
ssh-keygen -q -t ed25519 -N '' -C vagrant -f key
tar --create --file overlay.tar --owner 0 --group 0 --mode go=rX --directory overlay etc opt

mmdebstrap --variant=apt \
    --include=linux-image-cloud-amd64,systemd-sysv,udev,dbus,openssh-server,sudo,rsync,procps,iproute2 \
    --include=puppet,python3-venv,nftables \
    --customize-hook='tar-in overlay.tar /' \
    --customize-hook='chroot "$1" useradd --create-home --shell /bin/bash vagrant' \
    --customize-hook='mkdir "$1/home/vagrant/.ssh"' \
    --customize-hook='upload key.pub /home/vagrant/.ssh/authorized_keys' \
    --customize-hook='chroot "$1" systemctl enable systemd-networkd' \
    --customize-hook='chroot "$1" sh -c "cd /opt/debs && apt-get download hello && apt-cache show hello > Packages"' \
    --customize-hook='chroot "$1" python3 -m venv /opt/newsarena/venv' \
    --customize-hook='chroot "$1" env -i /opt/newsarena/venv/bin/pip install --quiet numpy' \
    bookworm root.tar

fakeroot sh -ec '
    mkdir root
    tar --extract --file root.tar --directory root --numeric-owner
    echo "deb [trusted=yes] file:/opt/debs ./" > root/etc/apt/sources.list
    (cd root/opt/debs && sed -i "s|^Filename: .*/|Filename: ./|" Packages)
    cp root/boot/vmlinuz-* kernel
    cp root/boot/initrd.img-* initrd
    mke2fs -q -t ext4 -d root disk.raw 4G'
qemu-img convert -O qcow2 disk.raw box.img
echo '{"provider": "libvirt", "format": "qcow2", "virtual_size": 4}' > metadata.json
tar --create --file debian.box.part metadata.json box.img
rm -rf overlay overlay.tar root root.tar disk.raw box.img metadata.json
mv debian.box.part debian.box
