"""The base of the Tik class: declarations, and the recording of one instruction."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FunctionType
from typing import Any, TypeAlias

from npusim.tik.calls.rules import count
from npusim.tik.ir import dtypes, scalar, tensor
from npusim.tik.ir.addresses import AddressList
from npusim.tik.ir.block import Require, Statement, Units
from npusim.tik.ir.expr import Integer, Operand, Value, as_integer, simplified
from npusim.tik.ir.source import TikError, here
from npusim.tik.ir.statements import Declare, Emit, Native, OnChips, Settings
from npusim.tik.ir.tensor import SCOPE_GM, SCOPE_REGISTER, SCOPE_UB, Storage
from npusim.tik.ir.trace import Trace

# The first n lanes, or [high 64 bits, low 64 bits].
Mask: TypeAlias = "Integer | Sequence[Integer]"


class Recorder:
    def __init_subclass__(cls) -> None:
        """Names the calls that factories make, for findings and for Python's own errors."""
        for name, call in vars(cls).items():
            if isinstance(call, FunctionType) and "<locals>" in call.__qualname__:
                call.__code__ = call.__code__.replace(co_name=name)
                call.__name__ = call.__qualname__ = name

    def __init__(self, units: Units) -> None:
        self.trace = Trace(units)
        self._settings: dict[object, Settings] = {}
        # For each open scope, the local tensors that it has declared.
        self._scopes: list[list[Storage]] = [[]]
        # The statements that began the open bodies, outermost first.
        self._open: list[Statement] = []

    def Tensor(
        self,
        dtype: str,
        shape: Sequence[Integer],
        scope: str,
        name: str,
        enable_buffer_reuse: bool = False,
        no_reuse_list: object = None,
        reuse_list: Sequence[tensor.Tensor] | None = None,
        is_workspace: bool = False,
        is_atomic_add: bool = False,
        max_mem_size: int | None = None,
        init_value: Any = None,
        is_global_tensor: bool = False,
        start_addr: int | None = None,
    ) -> tensor.Tensor:
        """Declares a tensor. One in local memory lives to the end of the enclosing scope."""
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise TikError(f"a tensor's name has only letters, digits and _, unlike {name!r}")
        if scope == SCOPE_GM and self._open:
            raise TikError(f"{name} is in global memory, so declare it outside every scope")
        if isinstance(shape, (int, Value)):
            raise TikError(f"the shape of {name} must be a list or a tuple")
        dims = tuple(simplified(as_integer(dim)) for dim in shape)
        if any(isinstance(dim, int) and dim < 1 for dim in dims):
            raise TikError(f"each dimension of {name} must be positive, but its shape is {dims}")
        if init_value is not None and scope != SCOPE_GM:
            raise TikError(f"only a tensor in global memory takes an init_value, not {name}")
        storage = Storage(
            name,
            dtypes.checked(dtype),
            dims or (1,),
            scope,
            here(),
            is_zeroed=bool(is_atomic_add),
            init_value=init_value,
            address=start_addr,
            shares=reuse_list[0].storage if reuse_list else None,
        )
        if scope == SCOPE_GM:
            self.trace.tensors.append(storage)
        else:
            self.trace.add(Declare(storage))
            self._scopes[-1].append(storage)
        return self._view(storage)

    def TensorAddrList(self, size: Integer, scope: str, name: str) -> AddressList:
        """Declares a list of addresses. `list[i].value + offset` is an end of a copy, in GM."""
        if scope not in (SCOPE_GM, SCOPE_UB):
            raise TikError(f"a TensorAddrList lies in GM or UB, unlike {name}")
        view = self.Tensor("int64", (size,), scope, name)
        if self.trace.pointed is None:
            self.trace.pointed = Storage("pointed", "int64", (1,), SCOPE_GM, here())
            self.trace.tensors.append(self.trace.pointed)
        view.storage.points_into = self.trace.pointed
        return AddressList.of(view)

    def Scalar(
        self, dtype: str = "int64", name: str = "reg_buf", init_value: scalar.Source | None = None
    ) -> scalar.Scalar:
        """Declares a register, which is undefined until it is set."""
        result = scalar.Scalar(self.trace, dtype, name)
        self.trace.add(Declare(result))
        if init_value is not None:
            result.set_as(init_value)
        return result

    def ScalarArray(
        self,
        dtype: str = "int64",
        length: int = 1,
        name: str = "reg_buf",
        init_value: scalar.Source | Sequence[scalar.Source] | None = None,
    ) -> scalar.ScalarArray:
        """Declares `length` of them."""
        result = scalar.ScalarArray(self.trace, dtype, length, name)
        self.trace.add(Declare(result))
        if init_value is not None:
            result.set_as(init_value)
        return result

    def InputScalar(self, dtype: str = "int64", name: str = "input_scalar") -> scalar.InputScalar:
        """Declares a launch argument: the run's parameter of that name."""
        result = scalar.InputScalar(dtype, name)
        self.trace.input_scalars.append(result)
        return result

    def _view(self, storage: Storage) -> tensor.Tensor:
        return tensor.Tensor(self.trace, storage, storage.dtype, 0, storage.shape)

    def _temporary(self, dtype: str, shape: Sequence[Integer]) -> tensor.Tensor:
        return self.Tensor(dtype, shape, SCOPE_UB, "temporary")

    def _special_register(self, name: str, dtype: str, length: int) -> tensor.Tensor:
        return self.Tensor(dtype, (length,), SCOPE_REGISTER, name)

    def _core_register(self, name: str, dtype: str, length: int) -> tensor.Tensor:
        """A special register that keeps its value from call to call."""
        if name not in self.trace.registers:
            self.trace.registers[name] = Storage(name, dtype, (length,), SCOPE_REGISTER, here())
        return self._view(self.trace.registers[name])

    def _use_up(self, work: tensor.Tensor, elements: Integer, *operands: tensor.Tensor) -> None:
        """Leaves the start of a call's work area undefined, unless an operand may lie there."""
        if all(operand.storage is not work.storage for operand in operands):
            settings: Settings = {"total": integers(elements), "scratch": (1,)}
            self._emit("vdup", work.dtype, (work, 0), settings)

    def _require(self, feature: str) -> None:
        self.trace.add(Require(feature))

    @contextmanager
    def _on_chips(self, mnemonic: str, has_it: bool = True) -> Iterator[None]:
        outer, inner = self.trace.statements, OnChips(mnemonic, has_it, [])
        self.trace.add(inner)
        self.trace.statements = inner.statements
        try:
            yield
        finally:
            self.trace.statements = outer

    def _lanes(
        self, mask: Mask, repeat_times: Integer, widest: str, mask_mode: str = "normal"
    ) -> Settings:
        """The settings that choose a vector instruction's lanes, of the type `widest`."""
        if mask_mode == "counter":
            self._require("counter_mask")
            return {"total": (count("mask", mask),)}
        if mask_mode != "normal":
            raise TikError(f"mask_mode must be 'normal' or 'counter', not {mask_mode!r}")
        words = mask if isinstance(mask, (list, tuple)) else (mask,)
        if len(words) == 1:
            return {"mask": (count("mask", words[0]),)} | repeats(repeat_times)
        if len(words) != 2:
            raise TikError("a mask of bits is a list of two integers: [high 64, low 64]")
        high, low = integers(*words)
        if isinstance(high, int) and high and dtypes.SIZES[widest] == 4:
            raise TikError(f"{widest} has 64 lanes, so the mask's high word must be 0")
        if isinstance(high, int) and isinstance(low, int) and not (high or low):
            raise TikError("the mask [0, 0] enables no lane")
        return {"bits": (low, high)} | repeats(repeat_times)

    def _native(
        self,
        mnemonic: str,
        dtype: str,
        operands: Sequence[tensor.Tensor | Operand],
        settings: Settings,
        source_type: str = "int64",
    ) -> None:
        self.trace.add(Native(mnemonic, dtype, operands, self._shared(settings), source_type))

    def _emit(
        self,
        mnemonic: str,
        dtype: str,
        operands: Sequence[tensor.Tensor | Operand | str],
        settings: Settings | None = None,
        source_type: str = "int64",
        rounding: str = "even",
    ) -> None:
        shared = self._shared(settings or {})
        self.trace.add(Emit(mnemonic, dtype, operands, shared, source_type, rounding))

    def _shared(self, settings: Settings) -> Settings:
        """Equal settings are kept and lowered once. Equal floats may differ, as 0.0 and -0.0 do."""
        if "pad_value" in settings:
            return settings
        return self._settings.setdefault(tuple(settings.items()), settings)


def integers(*values: object) -> tuple[Integer, ...]:
    return tuple(map(as_integer, values))


def repeats(repeat_times: Integer) -> Settings:
    return {"repeat": (count("repeat_times", repeat_times),)}


def type_of(*operands: object) -> str:
    """The one type that these tensors must have."""
    found = ""
    for operand in operands:
        if not isinstance(operand, tensor.Tensor):
            raise TikError(f"expected a Tensor, not {type(operand).__name__}")
        if found and operand.dtype != found:
            raise TikError(f"the tensors must have one dtype, but have {found}, {operand.dtype}")
        found = operand.dtype
    return found
