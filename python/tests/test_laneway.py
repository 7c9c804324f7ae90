"""Tests of the installed wheel."""

import gc
import os
import re
import signal
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import laneway
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
GUEST = b"""(module
  (import "host" "pair" (func $pair (param i32) (result i32 i64)))
  (memory (export "memory") 1 100)
  (global (export "count") (mut i64) (i64.const 5))
  (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
  (func (export "halve") (param f64) (result f64) (f64.mul (local.get 0) (f64.const 0.5)))
  (func (export "same") (param externref) (result externref) (local.get 0))
  (func $load (export "load") (param i32) (result i32) (i32.load (local.get 0)))
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
  (func (export "pair") (param i32) (result i32 i64) (call $pair (local.get 0)))
  (func (export "spin") (i32.store (i32.const 0) (i32.const 1)) (loop (br 0))))"""


def guest(pair=lambda number: (number, -number), module=GUEST, **options):
    return laneway.Instance(module, {"host": {"pair": pair}}, **options)


def once_spinning(instance, action):
    """Starts a thread that acts when the guest's loop has begun, which it can only see if the GIL is released."""
    flag = instance.memory.array(count=1)

    def watch():
        while not flag[0]:
            pass
        action()

    threading.Thread(target=watch, daemon=True).start()


def test_values_go_in_and_come_back():
    instance, thing = guest(), object()
    assert instance.add(2, 3) == 5
    assert instance["add"](0xFFFFFFFF, np.int32(-1)) == -2
    assert instance.halve(3) == 1.5
    assert instance.pair(7) == (7, -7)
    assert instance.same(thing) is thing
    assert instance.same(None) is None
    instance["count"] += 1 << 40
    assert instance.count == (1 << 40) + 5


@pytest.mark.parametrize(("args", "error"), [((1,), TypeError), ((1, "2"), TypeError), ((1, 1 << 32), OverflowError)])
def test_wrong_arguments_are_refused(args, error):
    with pytest.raises(error):
        guest().add(*args)


def test_a_reference_keeps_a_guests_object():
    module = b"""(module
      (import "host" "pair" (func $same (param anyref) (result anyref)))
      (type $box (struct (field i32))) (type $bytes (array i8))
      (global $last (export "last") (mut anyref) (ref.null any))
      (func (export "box") (param i32) (result externref) (extern.convert_any (struct.new $box (local.get 0))))
      (func (export "churn") (global.set $last (array.new_default $bytes (i32.const 4000))))
      (func (export "same") (param anyref) (result anyref) (call $same (local.get 0)))
      (func (export "open") (param (ref $box)) (result i32) (struct.get $box 0 (local.get 0))))"""
    instance = guest(lambda value: value, module, max_memory=8 << 20)
    box = instance.box(42)
    for _ in range(10_000):
        instance.churn()
        assert isinstance(instance["last"], laneway.Reference)
    assert instance.open(instance.same(box)) == 42
    assert instance.same(module) is module
    with pytest.raises(TypeError, match="store"):
        guest(module=module).open(box)


def test_errors_name_their_cause(tmp_path):
    with pytest.raises(laneway.CompileError, match="type mismatch"):
        laneway.Module(b"(func (result i32))")
    with pytest.raises(laneway.LinkError, match="pair"):
        laneway.Instance(GUEST)
    with pytest.raises(FileNotFoundError):
        laneway.Instance(tmp_path / "missing.wasm")
    with pytest.raises(AttributeError, match="subtract"):
        guest().subtract()
    with pytest.raises(laneway.Trap) as caught:
        guest().load(65536)
    assert caught.value.cause == "out of bounds memory access"
    assert caught.value.frames[0].startswith("load at 0x")


def test_a_host_function_may_call_back_and_raise():
    instance = guest(lambda number: (instance.add(number, 1), 1 // number))
    assert instance.pair(1) == (2, 1)
    with pytest.raises(ZeroDivisionError):
        instance.pair(0)


def test_a_view_is_no_copy_and_outlives_growth_and_its_instance():
    instance = guest()
    words = instance.memory.array(np.int32, offset=8, count=2)
    assert instance.grow(50) == 1
    words[1] = 77
    assert instance.load(12) == 77
    assert len(instance.memory.array()) == len(memoryview(instance.memory)) == 51 << 16
    with pytest.raises(ValueError, match="buffer"):
        instance.memory.array(offset=51 << 16, count=1)
    del instance
    gc.collect()
    assert words.tolist() == [0, 77]


def test_a_cycle_through_a_host_function_is_collected():
    class Host:
        def __init__(self):
            self.instance = guest(self.pair)

        def pair(self, number):
            return number, number

    host = weakref.ref(Host())
    gc.collect()
    assert host() is None


def test_limits_hold_for_a_module_that_was_compiled_without_them():
    module = laneway.Module(GUEST)
    assert module.imports[0][:2] == ("host", "pair")
    assert guest(module=module, max_memory=2 << 16).grow(2) == -1
    with pytest.raises(laneway.Trap, match="time limit"):
        guest(module=module, timeout=0.05).spin()
    metered = guest(module=module, fuel=100)
    metered.add(1, 2)
    assert metered.fuel == 96
    with pytest.raises(laneway.Trap, match="fuel"):
        metered.spin()


def test_another_thread_runs_during_a_call_and_can_end_it():
    instance = guest()
    once_spinning(instance, instance.interrupt)
    with pytest.raises(laneway.Trap, match="interrupted"):
        instance.spin()


def test_ctrl_c_ends_a_call():
    # A process that was started in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    instance = guest()
    once_spinning(instance, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        instance.spin()
    assert instance.add(1, 2) == 3


def test_wasi_output_is_captured():
    echo = rb"""(module
      (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
      (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
      (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
      (memory (export "memory") 1) (data (i32.const 0) "\10\00\00\00\40")
      (func (export "_start")
        (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
        (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
        (call $exit (i32.const 3))))"""
    instance = laneway.Instance(echo, wasi=laneway.Wasi(["echo"], env=os.environ, stdin=b"hello", capture=True))
    assert (instance.run_program(), instance.take_stdout(), instance.take_stderr()) == (3, b"hello", b"")


def test_a_large_module_is_kept_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWAY_CACHE_DIR", str(tmp_path / "cache"))
    large = GUEST + b" " * 10000
    assert [guest(module=large).add(1, 2) for _ in range(2)] == [3, 3]
    assert any(entry.read_bytes().startswith(b"\x7fELF") for entry in (tmp_path / "cache").iterdir())


def test_the_examples_print_what_they_should():
    def output(*args):
        return subprocess.check_output([sys.executable, *args], cwd=ROOT, text=True)

    assert output("examples/brighten.py") == (ROOT / "examples/brighten.txt").read_text()
    in_manual = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
    assert output("-c", in_manual).splitlines()[-1] == "[40 40 40 40]"
