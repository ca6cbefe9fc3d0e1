//! Finds the operations that C leaves undefined for some operands, and that a processor lets pass.

use foldhash::{HashMap, HashSet};

use super::emitter::Emitter;
use super::locals::Local;
use super::operations::binary;
use super::symbols::Target;
use crate::llvm::code::{Check, Op};
use crate::llvm::reader::{Call, Operand, Operation, Parsed, Shape, Statement, Type, Typed};

/// The attribute of a pointer that stands for a reference, or for `this`.
const REFERENCE: &str = "dereferenceable(";

fn is_passed_as_reference(call: &str, name: &str) -> bool {
    let is_it =
        |argument: &str| argument.split([' ', ')']).any(|it| it.strip_prefix('%') == Some(name));
    call.split(',')
        .any(|it| it.rsplit('@').next().is_some_and(|it| it.contains(REFERENCE) && is_it(it)))
}

/// The addresses that are bound to a reference, read or written, themselves or in a part. Any other
/// may be the end of its array, as `&items[count]` is.
pub(super) fn accessed_addresses<'t>(head: &str, statements: &[Statement<'t>]) -> HashSet<&'t str> {
    let mut accessed = HashSet::default();
    let returns_reference = head.split('@').next().is_some_and(|it| it.contains(REFERENCE));
    for Statement { result, operation, text, .. } in statements.iter().rev() {
        let addresses = match operation {
            Operation::Load { address, .. }
            | Operation::Store { address, .. }
            | Operation::Update { operands: [address, _], .. }
            | Operation::CompareExchange { operands: [address, ..], .. } => vec![address],
            Operation::Element(_, operands) if result.is_some_and(|it| accessed.contains(it)) => {
                match &operands[..] {
                    [whole, Typed(_, Operand::Zero | Operand::Bits(0)), ..] => vec![whole],
                    _ => continue,
                }
            }
            Operation::Return(Some(address)) if returns_reference => vec![address],
            Operation::Call(Call {
                callee: Typed(_, Operand::Global(name)), arguments, ..
            }) if name.starts_with("pthread_") || name.starts_with("sem_") => {
                arguments.iter().take(1).map(|it| &it.value).collect()
            }
            // This is how a struct is assigned.
            Operation::Call(Call {
                callee: Typed(_, Operand::Global(name)), arguments, ..
            }) if name.starts_with("llvm.mem") => match &arguments[..] {
                [to, from, size, ..] if matches!(size.value.1, Operand::Bits(1..)) => {
                    vec![&to.value, &from.value]
                }
                _ => continue,
            },
            Operation::Call(call) => {
                let is_reference = |it: &&Typed| matches!(it.1, Operand::Local(name) if is_passed_as_reference(text, name));
                call.arguments.iter().map(|it| &it.value).filter(is_reference).collect()
            }
            _ => continue,
        };
        for address in addresses {
            if let Operand::Local(name) = address.1 {
                accessed.insert(name);
            }
        }
    }
    accessed
}

impl<'t> Emitter<'_, 't> {
    /// Emits what must hold before a statement.
    pub fn check(
        &mut self,
        Statement { result, operation, text, .. }: &Statement<'t>,
        locals: &HashMap<&'t str, Local>,
        accessed: &HashSet<&'t str>,
    ) -> Parsed<()> {
        let (check, [a, b]) = match operation {
            Operation::Binary(name @ ("add" | "sub" | "mul"), [a, b]) if text.contains(" nsw ") => {
                (Check::Overflow(binary(name)?), [a, b])
            }
            Operation::Binary("shl" | "lshr" | "ashr", [a, b]) => (Check::Shift, [a, b]),
            Operation::Cast(name @ ("fptosi" | "fptoui"), a, to) => {
                (Check::Conversion { to: to.bits()?, is_signed: *name == "fptosi" }, [a, a])
            }
            Operation::Element(ty, operands) => match (&ty.shape, &operands[..]) {
                // An array of one element is the old way to write a flexible member.
                (&Shape::Array(count @ 2.., _), [base, _, index])
                    if !self.is_whole_object(base, ty, locals) =>
                {
                    let is_accessed = result.is_some_and(|it| accessed.contains(it));
                    (Check::Index { count, is_accessed }, [index, index])
                }
                _ => return Ok(()),
            },
            _ => return Ok(()),
        };
        let inputs = [self.input(a)?, self.input(b)?];
        self.emit(Op::Check(check, a.0.bits()?), inputs, 0..0);
        Ok(())
    }

    /// Every access is checked against its object, with an error that names it.
    fn is_whole_object(
        &mut self,
        base: &Typed<'t>,
        array: &Type,
        locals: &HashMap<&'t str, Local>,
    ) -> bool {
        match base.1 {
            Operand::Local(name) => locals.get(name).is_some_and(|it| it.size == array.size),
            Operand::Global(name) => match self.symbols.target(Some(self.module), name) {
                Ok(Target::Global(index)) => self.symbols.globals[index].size == array.size,
                _ => false,
            },
            _ => false,
        }
    }
}
