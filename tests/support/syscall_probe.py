"""Prints how the kernel answers each named call, made with arguments so wrong that it can do nothing.

`socket:N` opens and closes a socket of family N, and `i386:N` makes 32-bit call number N."""

import ctypes
import errno
import mmap
import struct
import sys

libc = ctypes.CDLL(None, use_errno=True)
resolve = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
DATAGRAM = 2


def native(name, *arguments):
    number = resolve(name.encode())
    if number < 0:
        return "ABSENT"
    result = libc.syscall(*map(ctypes.c_long, (number, *arguments)))
    return "OK" if result >= 0 else errno.errorcode[ctypes.get_errno()]


def foreign(number):
    code = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    # push rbx; mov eax, number; mov ebx, -1; int 0x80; pop rbx; ret
    code.write(b"\x53\xb8" + struct.pack("<I", number) + b"\xbb\xff\xff\xff\xff\xcd\x80\x5b\xc3")
    result = ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(code)))()
    return "OK" if result >= 0 else errno.errorcode[-result]


for call in sys.argv[1:]:
    kind, _, number = call.partition(":")
    if kind == "i386":
        answer = foreign(int(number))
    else:
        answer = native(kind, int(number), DATAGRAM, 0) if number else native(kind, *[-1] * 6)
    print(call, answer, flush=True)
