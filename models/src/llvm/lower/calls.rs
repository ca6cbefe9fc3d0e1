//! Lowers calls, of which some are the interpreter's own primitives.

use super::emitter::{Emitter, constant};
use super::intrinsics::selector_of;
use super::math::math_function;
use crate::llvm::code::{Binary, Cast, Input, Op, Order, Primitive, Register, mask};
use crate::llvm::reader::{Argument, Call, Operand, Parsed, Typed};

pub(super) const SETJMP: [&str; 4] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp"];

/// With the number of its arguments.
fn primitive(name: &str) -> Option<(Primitive, usize)> {
    use Primitive::*;
    Some(match name {
        "__tb_begin" => (Begin, 0),
        "__tb_end" => (End, 0),
        "__tb_block" => (Block, 2),
        "__tb_choose" => (Choose, 1),
        "__tb_spurious" => (Spurious, 0),
        "__tb_sampled" => (Sampled, 0),
        "__tb_fail_assertion" => (FailAssertion, 1),
        "__tb_fail" => (Fail, 1),
        "__tb_misuse" => (Misuse, 1),
        "__tb_discard" => (Discard, 0),
        "__tb_unsupported" => (Unsupported, 1),
        "__tb_exit" => (Exit, 0),
        "__tb_self" => (Own, 0),
        "__tb_mention" => (Mention, 1),
        "__tb_spawn" => (Spawn, 4),
        "__tb_status" => (Status, 1),
        "__tb_reap" => (Reap, 1),
        "__tb_finish" => (Finish, 1),
        "__tb_allocate" => (Allocate, 2),
        "__tb_size" => (Size, 1),
        "__tb_free" => (Free, 1),
        "__tb_copy" => (Copy, 3),
        "__tb_fill" => (Fill, 3),
        "__tb_print" => (Print, 2),
        "__tb_is_initialised" => (IsInitialised, 1),
        "__tb_format_float" => (FormatFloat, 5),
        "__tb_parse_float" => (ParseFloat, 2),
        "__tb_unwind" => (Unwind, 1),
        "longjmp" | "_longjmp" | "siglongjmp" => (LongJump, 2),
        _ if SETJMP.contains(&name) => (SetJump, 1),
        _ => return None,
    })
}

/// The least and the greatest value of an input, as its bits.
fn input_range(name: &str, width: u32) -> Option<[u128; 2]> {
    match name.strip_prefix("__VERIFIER_nondet_") {
        Some("bool" | "_Bool") => Some([0, 1]),
        Some(_) => Some([0, mask(width)]),
        None => ["rand", "random", "lrand48"].contains(&name).then_some([0, i32::MAX as u128]),
    }
}

impl<'t> Emitter<'_, 't> {
    /// Returns the scalars of the result. `landing_pad` is still the number of a label.
    pub fn call(
        &mut self,
        call: &Call<'t>,
        (landing_pad, site): (Option<u32>, u32),
        further_arguments: Option<Register>,
    ) -> Parsed<Vec<Input>> {
        let (mut arguments, mut widths) = (Vec::new(), Vec::new());
        for (index, Argument { value, copied }) in call.arguments.iter().enumerate() {
            match copied.as_ref().filter(|_| index >= call.fixed) {
                // A struct among the further arguments lies there whole.
                Some(ty) if ty.size > 1024 || ty.align > 8 => Err("so large a struct after `...`")?,
                Some(ty) => {
                    let address = self.input(value)?;
                    for at in (0..ty.size).step_by(8) {
                        widths.push(8 * (ty.size - at).min(8) as u32);
                        arguments.push(self.load(
                            address,
                            (at, widths[widths.len() - 1]),
                            Order::Plain,
                        ));
                    }
                }
                None => {
                    widths.extend(value.0.scalars()?.iter().map(|scalar| scalar.1));
                    arguments.extend(self.inputs(value)?);
                }
            }
        }
        let results: Vec<_> = call.result.scalars()?.iter().map(|scalar| scalar.1).collect();
        if let Typed(_, Operand::Global(name)) = call.callee
            && !self.symbols.is_defined(Some(self.module), name)
        {
            let first = (&arguments[..], widths.first().copied().unwrap_or(64));
            let known = match name.strip_prefix("llvm.") {
                Some(intrinsic) => Some(self.intrinsic(intrinsic, first, further_arguments)?),
                None => {
                    self.built_in(name, first, (results.first().copied(), call.result.is_float()))
                }
            };
            if let Some(values) = known {
                return Ok(values
                    .into_iter()
                    .chain(std::iter::repeat(constant(0u8)))
                    .take(results.len())
                    .collect());
            }
        }
        arguments.insert(0, self.input(&call.callee)?);
        let (outputs, widths) = (self.fresh(results.len()), [widths, results].concat().into());
        self.emit(Op::Call { widths, landing_pad, site }, arguments, outputs.clone());
        Ok(outputs.map(Input::Register).collect())
    }

    fn built_in(
        &mut self,
        name: &str,
        (arguments, width): (&[Input], u32),
        (result, is_float): (Option<u32>, bool),
    ) -> Option<Vec<Input>> {
        let of_float = name.strip_suffix('f').filter(|_| width == 32);
        let value = if let Some((primitive, count)) = primitive(name) {
            self.compute(Op::Primitive(primitive), arguments.get(..count)?)
        } else if let Some(function) = math_function(of_float.unwrap_or(name)) {
            let inputs = [*arguments.first()?, *arguments.last()?];
            let fits = is_float && result == Some(width) && width == of_float.map_or(64, |_| 32);
            fits.then(|| self.compute(Op::Math(function.into(), width), inputs))?
        } else {
            let (width, to) = (if is_float { 32 } else { result? }, result?);
            let op = Op::Nondeterministic {
                values: input_range(name, width)?.into(),
                is_exhaustive: false,
            };
            let may_be_seeded = matches!(name, "rand" | "random")
                && ["srand", "srandom"].iter().any(|own| self.symbols.is_named_by_user(own));
            let input = if may_be_seeded { self.seeded_or(op)? } else { self.compute(op, []) };
            let how = Cast::ToFloat { is_signed: true };
            if is_float { self.compute(Op::Cast { how, from: width, to }, [input]) } else { input }
        };
        Some(vec![value])
    }

    /// The next number after the program's seed if that is known, and otherwise the `input`.
    fn seeded_or(&mut self, input: Op) -> Option<Input> {
        let (known, number) = (self.call_library("__tb_seeded_random", &[]).ok()?, self.fresh(1));
        let next = self.code.len() as u32 + 1;
        self.emit(Op::Move, [known], number.clone());
        self.emit(Op::Switch(next + 2, [(u64::MAX.into(), next + 1)].into()), [known], 0..0);
        self.emit(input, [], number.clone());
        // `assign` may redirect the last instruction's output, so both paths must come before it.
        Some(self.compute(Op::Move, [Input::Register(number.start)]))
    }

    /// Returns the exception, and the selector of the first clause that catches it, or else 0.
    pub fn landing_pad(&mut self, clauses: &[Option<Typed<'t>>]) -> Parsed<Vec<Input>> {
        let exception = self.compute(Op::Primitive(Primitive::Exception), []);
        let (selector, mut exits) = (self.fresh(1), Vec::new());
        // `pthread_exit` unwinds with no exception, and only runs destructors.
        let first = self.code.len();
        self.emit(Op::Return, [exception], 0..0);
        for clause in clauses {
            let (own, catches) = match clause.as_ref().map(|it| self.input(it)).transpose()? {
                None => (constant(u32::MAX), constant(1u8)),
                Some(any) if any == constant(0u8) => (selector_of(any)?, constant(1u8)),
                Some(type_info) => (
                    selector_of(type_info)?,
                    self.call_library("__tb_catches", &[exception, type_info])?,
                ),
            };
            let catches = self.binary(Binary::And, 1, [catches, constant(1u8)]);
            self.emit(Op::Move, [own], selector.clone());
            exits.push(self.code.len());
            self.emit(Op::Return, [catches], 0..0);
        }
        self.code[first].op = Op::Switch(first as u32 + 1, [(0, self.code.len() as u32)].into());
        self.emit(Op::Move, [constant(0u8)], selector.clone());
        for exit in exits {
            self.code[exit].op = Op::Switch(self.code.len() as u32, [(0, exit as u32 + 1)].into());
        }
        Ok(vec![exception, Input::Register(selector.start)])
    }
}
