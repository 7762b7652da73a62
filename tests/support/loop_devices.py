"""Block devices for a throwaway host. Each is added to the kernel for one test, so none of the machine's is touched."""

import contextlib
import fcntl
import random
import struct
import time

LOOP_CTL_ADD, LOOP_CTL_REMOVE, LOOP_CONFIGURE = 0x4C80, 0x4C81, 0x4C0A
LO_FLAGS_AUTOCLEAR = 4
CONTROL = "/dev/loop-control"


@contextlib.contextmanager
def loop_device(image):
    """Yields a new device's index, major and minor. It lets go of the image even if this process is killed."""
    with open(CONTROL, "rb") as control:
        # It fails if the number is taken.
        number = fcntl.ioctl(control, LOOP_CTL_ADD, random.SystemRandom().randrange(1000, 30000))
        try:
            with open(f"/sys/block/loop{number}/dev") as numbers:
                major, minor = map(int, numbers.read().split(":"))
            with open(f"/dev/loop{number}", "r+b", buffering=0) as device, open(image, "r+b") as backing:
                fcntl.ioctl(device, LOOP_CONFIGURE, struct.pack("II52xI240x", backing.fileno(), 0, LO_FLAGS_AUTOCLEAR))
                yield number, major, minor
        finally:
            remove(control, number)


def remove(control, number):
    """The mounts of a host that has ended take a moment to go."""
    deadline = time.monotonic() + 60
    while True:
        try:
            return fcntl.ioctl(control, LOOP_CTL_REMOVE, number)
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)
