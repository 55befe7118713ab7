"""The Tik object: it records calls until BuildCCE, and can then be lowered for any chip."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from npusim import _core
from npusim.tik import platform
from npusim.tik.calls import Calls
from npusim.tik.ir import scalar, tensor
from npusim.tik.ir.source import TikError
from npusim.tik.lowering.program import Product, lower
from npusim.tik.lowering.shapes import output_shapes

if TYPE_CHECKING:
    from npusim.tik.debugger import Debugger

Argument: TypeAlias = tensor.Tensor | scalar.InputScalar
Arguments: TypeAlias = Argument | Sequence[Argument] | None

# Calls of the real TIK, by why npusim lacks them.
_LACKING = {
    r"Vector|vector_\w+|[wp]reg_\w+|load2dv3": "npusim has no vector registers",
    r"load_smask|mmad_broadcast"
    r"|v(add|sub)reluconv|vmulconv|vadddeqrelu|vci|vscatter|vpadding"
    r"|vdp|vnchwtrans|vec_expm1_high_preci|scatter_v\w+|\w+wise_conv|winograd_\w+|data_move_\w+"
    r"|set_(2d|l0_set_value|small_channel|system_cache|fp2int_mode|ctrl)|instr_preload|assign"
    r"|mov_\w+_to_scalar|tensor_padding_with_matrix|global_scalar|multi_for_range"
    r"|block_barrier_all|subblock_group_barrier|set_(fp2fp_mode|printf_params|scalar_to_cmpmask)"
    r"|StartProfiling|get_left_buffer_size": "it is not written yet",
}

# Called with each kernel that BuildCCE closes, since an entry function need not return it.
build_listeners: list[Callable[[Tik], None]] = []


class Tik(Calls):
    """A kernel. `npusim.run` takes it once BuildCCE has been called."""

    def __init__(
        self,
        profiling: platform.Dprofile | None = None,
        disable_debug: bool = True,
        err_msg_level: int = 0,
        block_size: int = platform.DEFAULT_BLOCK_SIZE,
    ) -> None:
        facts = platform.current().facts
        super().__init__(facts.units)
        if block_size != facts.units.block:
            raise TikError(
                f"{facts.chip.name} has blocks of {facts.units.block} bytes, and npusim imitates"
                " no others; pass block_size=get_block_size()"
            )
        self._operand_bytes = int(platform.get_soc_spec(platform.L0A_SIZE))
        self.d_profiling = profiling or platform.Dprofile()
        # The chip that it was traced for, and its cores unless it had them all.
        self.default_chip = ""
        self._cores = 0
        self._lowered: dict[str, Product] = {}

    @property
    def tikdb(self) -> Debugger:
        from npusim.tik.debugger import Debugger  # noqa: PLC0415 (most kernels need no NumPy)

        return Debugger(self, self.trace, self.printf)

    @property
    def name(self) -> str:
        if self.trace.name is None:
            raise TikError("the kernel is not built yet; call BuildCCE first")
        return self.trace.name

    @property
    def tensor_names(self) -> list[str]:
        """Those that BuildCCE listed, inputs first."""
        return [storage.name for storage in [*self.trace.inputs, *self.trace.outputs]]

    def BuildCCE(
        self,
        kernel_name: str,
        inputs: Arguments,
        outputs: Arguments,
        output_files_path: str | None = None,
        enable_l2: bool = False,
        config: Mapping[str, object] | None = None,
        flowtable: Arguments = None,
        evaluates: object = None,
        extend_params: object = None,
    ) -> Tik:
        """Closes the kernel and names its arguments. It writes no file."""
        trace = self.trace
        if self._open:
            raise TikError("BuildCCE cannot be inside a loop, a branch or a scope")
        trace.flowtable = _storages(flowtable)
        trace.inputs = _storages(inputs) + trace.flowtable
        trace.outputs = _storages(outputs)
        taken: set[str] = set()
        for storage in dict.fromkeys([*trace.inputs, *trace.outputs, *trace.tensors]):
            while storage.name in taken:
                storage.name += "_"
            taken.add(storage.name)
        listed = _items(inputs) + _items(flowtable)
        trace.input_scalars = [item for item in listed if isinstance(item, scalar.InputScalar)]
        trace.name = kernel_name
        trace.frames.clear()
        choice = platform.current()
        self.default_chip, self._cores = choice.chip.name, choice.cores
        if choice.note:
            trace.note(choice.note)
        self._lowered.clear()
        for listener in build_listeners:
            listener(self)
        return self

    def get_available_buffer_size(self, buffer_scope: str = tensor.SCOPE_UB) -> int:
        """The bytes that the live tensors leave in UB or L1."""
        key = platform.L1_SIZE if buffer_scope == tensor.SCOPE_L1 else platform.UB_SIZE
        return self._free_bytes_after(buffer_scope, int(platform.get_soc_spec(key)))

    def lower(self, target: _core.Target, chip: _core.Chip | None = None) -> _core.Lowered:
        """What the simulator calls. A built-in chip's program is kept for the next run."""
        is_plain = not (chip or target.with_variables or target.edits or self.trace.pointed)
        kept_for = target.stock_chip if is_plain else ""
        lowered = self._lowered.get(kept_for)
        if lowered is None:
            chip = chip or target.chip
            cores = min(self._cores, chip.cores) if chip.name == self.default_chip else 0
            lowered = lower(self.trace, chip, cores, target)
            if kept_for:
                self._lowered[kept_for] = lowered
        shapes, assumptions = output_shapes(self.trace, target)
        result = _core.Lowered(lowered.program, list(shapes.items()), lowered.notes + assumptions)
        if lowered.unread:
            result.parameters = [item for item in target.parameters if item[0] in lowered.unread]
        return result

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or name == "trace":
            raise AttributeError(name)
        for pattern, reason in _LACKING.items():
            if re.fullmatch(pattern, name):
                raise MissingCall(f"npusim lacks the TIK call {name}: {reason}")
        calls = [call for call in dir(Calls) if not call.startswith("_")]
        raise MissingCall(_core.unknown_name("TIK call", name, calls))

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_lowered": {}}


class MissingCall(TikError, AttributeError):
    """Also an AttributeError, so that hasattr() works."""


def _items(arguments: Arguments) -> list[Argument]:
    if isinstance(arguments, Sequence):
        return [item for item in arguments if item is not None]
    return [] if arguments is None else [arguments]


def _storages(arguments: Arguments) -> list[tensor.Storage]:
    storages = []
    for item in _items(arguments):
        if isinstance(item, tensor.Tensor) and item.scope == tensor.SCOPE_GM:
            storages.append(item.storage)
        elif not isinstance(item, scalar.InputScalar):
            raise TikError(f"BuildCCE takes tensors in global memory and InputScalars, not {item}")
    return storages
