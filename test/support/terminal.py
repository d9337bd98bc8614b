"""Runs a command in a pseudo-terminal: terminal.py COLUMNS ROWS COMMAND...

The terminal's input is our stdin, and its output is our stdout. Descriptor 3 takes orders, one a line:
"resize COLUMNS ROWS", "signal NAME" or "close". At the end it gets the exit status, and whether the modes were restored.
"""
import fcntl, json, os, select, signal, struct, subprocess, sys, termios

ORDERS = 3
master, slave = os.openpty()


def resize(columns, rows):
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("HHHH", int(rows), int(columns), 0, 0))


def copy_output():
    sys.stdout.buffer.write(os.read(master, 65536))
    sys.stdout.buffer.flush()


def finish(**report):
    os.write(ORDERS, json.dumps(report).encode())
    sys.exit()


resize(*sys.argv[1:3])
modes = termios.tcgetattr(master)
child = subprocess.Popen(
    sys.argv[3:], stdin=slave, stdout=slave, stderr=slave, start_new_session=True,
    preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
)

while child.poll() is None:
    ready = select.select([0, master, ORDERS], [], [], 0.05)[0]
    if master in ready:
        copy_output()
    if 0 in ready:
        keys = os.read(0, 65536)
        if keys:
            os.write(master, keys)
        else:
            child.kill()
    if ORDERS in ready:
        for order, *values in map(str.split, os.read(ORDERS, 4096).decode().splitlines()):
            if order == "resize":
                resize(*values)
            elif order == "close":
                os.close(master)
                finish(status=child.wait())
            else:
                child.send_signal(getattr(signal, values[0]))

while select.select([master], [], [], 0)[0]:
    copy_output()
finish(status=child.returncode, hasItsModes=termios.tcgetattr(master) == modes)
