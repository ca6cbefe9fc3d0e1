//! Lowers one function: its blocks, jumps and local variables.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::calls::SETJMP;
use super::checks::accessed_addresses;
use super::decisions::{judge_exposures, mark_decisive_loads};
use super::emitter::{Emitter, constant};
use super::locals::{Local, lifetime, locals_in};
use super::source_types::path_of;
use crate::llvm::code::{
    Allocator, Function, Input, Instruction, NOWHERE, Op, Primitive, Register, Site, Value,
};
use crate::llvm::reader::{Body, Call, Node, Operand, Operation, Parsed, Statement, Symbol, Typed};

struct Lowering<'a, 'b, 't> {
    out: Emitter<'a, 't>,
    statements: &'b [Statement<'t>],
    locals: HashMap<&'t str, Local>,
    sites: HashMap<&'t str, u32>,
    /// The addresses that are accessed, unless its operations are not checked.
    accessed: Option<HashSet<&'t str>>,
    /// The statement at which each block starts.
    labels: HashMap<&'t str, usize>,
    block: Option<&'t str>,
    /// For each `phi`, by its statement, the registers in which a predecessor leaves its value.
    arrivals: HashMap<usize, Range<Register>>,
    /// The instructions whose targets are still statements.
    jumps: Vec<usize>,
    further_arguments: Option<Register>,
    /// SV-COMP says so by the function's name.
    is_atomic: bool,
    is_main: bool,
}

pub(super) fn lower<'t>(
    mut out: Emitter<'_, 't>,
    symbol: &Symbol<'t>,
    body: &Body<'t>,
) -> Parsed<Function> {
    let (module, statements) = (out.module, &body.statements[..]);
    let (is_library, scope) =
        (out.symbols.is_library(module), Node::attached(symbol.head, "!dbg "));
    let is_described = out.symbols.modules[module].has_debug_information;
    let is_users = !is_library && scope.map_or(!is_described, |it| out.debug.is_users(module, it));
    let calls_setjmp = |statement: &Statement| match &statement.operation {
        Operation::Call(Call { callee: Typed(_, Operand::Global(name)), .. }) => {
            SETJMP.contains(name)
        }
        _ => false,
    };
    // An optimizer may compute an overflow or a wide shift whose result it then drops.
    let is_checked = !is_library && !out.symbols.modules[module].is_optimized;
    let sets_jump = statements.iter().any(calls_setjmp);
    let nodes = &out.symbols.modules[module];
    let file = scope.and_then(|it| path_of(nodes, nodes.node(it)?.link("file")?));
    let is_atomic_header = |file: &str| {
        file.contains("atomic") && !["atomicity.h", "futex.h"].iter().any(|it| file.ends_with(it))
    };
    let forwards_orders = !is_users && is_atomic_header(file.as_deref().unwrap_or(nodes.name));

    // A string asks whether two ranges overlap, and an atomic wait hashes its address.
    let ignores_layout =
        is_library || forwards_orders || !is_users && symbol.name.contains("basic_string");

    let mut parameters = Vec::new();
    for parameter in &body.parameters {
        let scalars = parameter.value.0.scalars()?;
        parameters.extend(scalars.iter().map(|scalar| scalar.1));
        match parameter.value.1 {
            Operand::Local(name) => out.named(name, scalars.len())?,
            _ => out.fresh(scalars.len()),
        };
    }
    if out.registers as usize != parameters.len() {
        return Err("two parameters of one name".into());
    }
    let label = |(index, statement): (usize, &Statement<'t>)| match statement.operation {
        Operation::Label(name) => Some((name, index)),
        _ => None,
    };
    let mut lowering = Lowering {
        further_arguments: body.is_variadic.then(|| out.fresh(1).start),
        out,
        statements,
        locals: locals_in(statements, !sets_jump),
        sites: HashMap::default(),
        accessed: is_checked.then(|| accessed_addresses(symbol.head, statements)),
        labels: statements.iter().enumerate().filter_map(label).collect(),
        block: None,
        arrivals: HashMap::default(),
        jumps: Vec::new(),
        is_atomic: !is_library && symbol.name.starts_with("__VERIFIER_atomic_"),
        is_main: symbol.name == "main",
    };
    lowering.enter(body)?;
    let mut positions = Vec::new();
    for (index, statement) in statements.iter().enumerate() {
        let out = &mut lowering.out;
        let place = match Node::attached(statement.text, "!dbg ") {
            _ if is_library => NOWHERE,
            Some(location) => out.debug.place_at(module, location),
            None if is_described || matches!(statement.operation, Operation::Label(_)) => NOWHERE,
            None => out.debug.place_in_ir(module, statement),
        };
        out.place = if place == NOWHERE && is_users { out.place } else { place };
        // Compilers guard a static local with a weak load, which is right by their promise.
        out.is_trusted = ["@_ZGV", "@\"_ZGV"].iter().any(|it| statement.text.contains(it));
        positions.push(out.code.len() as u32);
        if let Err(what) = lowering.statement(index) {
            lowering.out.code.truncate(positions[index] as usize);
            lowering.jumps.retain(|&jump| jump < positions[index] as usize);
            lowering.out.emit(Op::Unsupported(what), [], 0..0);
        }
    }
    let Lowering { mut out, jumps, .. } = lowering;
    out.emit(Op::Unsupported("a function that runs off its end".into()), [], 0..0);
    for jump in jumps {
        let targets = match &mut out.code[jump].op {
            Op::Jump(target) | Op::Call { landing_pad: Some(target), .. } => vec![target],
            Op::Switch(default, cases) => {
                cases.iter_mut().map(|it| &mut it.1).chain([default]).collect()
            }
            _ => Vec::new(),
        };
        targets.into_iter().for_each(|target| *target = positions[*target as usize]);
    }
    let Emitter { mut code, registers, .. } = out;
    mark_decisive_loads(&mut code, registers);
    judge_exposures(&mut code, registers);
    let (name, is_variadic) = (symbol.name.into(), body.is_variadic);
    Ok(Function {
        name,
        code,
        parameters,
        is_variadic,
        registers,
        is_users,
        forwards_orders,
        ignores_layout,
        sets_jump,
        ..Function::default()
    })
}

impl<'t> Lowering<'_, '_, 't> {
    /// Copies the structs that are passed by value.
    fn enter(&mut self, body: &Body<'t>) -> Parsed<()> {
        for parameter in &body.parameters {
            if let (Some(ty), Operand::Local(name)) = (&parameter.copied, &parameter.value.1) {
                let (original, site) = (self.out.named(name, 1)?, self.site(name));
                let op = Op::Allocate { size: ty.size, site, is_fixed: true };
                let copy = self.out.compute(op, [constant(1u8)]);
                let arguments = [copy, Input::Register(original.start), constant(ty.size)];
                self.out.call_library("memmove", &arguments)?;
                self.out.emit(Op::Move, [copy], original);
            }
        }
        if self.is_atomic {
            self.out.emit(Op::Primitive(Primitive::Begin), [], 0..0);
        }
        Ok(())
    }

    fn site(&mut self, local: &'t str) -> u32 {
        let (module, Self { out, locals, sites, .. }) = (self.out.module, self);
        let variable = locals.get(local).and_then(|it| it.variable);
        let make = || {
            let (name, ty) = variable.and_then(|it| out.debug.variable(module, it)).unzip();
            out.debug.site(Site { name, ty: ty.flatten(), ..Site::default() })
        };
        *sites.entry(local).or_insert_with(make)
    }

    /// The register of a variable that lives in one, with its width and site.
    fn in_register(&mut self, address: &Typed<'t>) -> Parsed<Option<(Range<Register>, u32, u32)>> {
        let Operand::Local(name) = address.1 else { return Ok(None) };
        let Some(width) = self.locals.get(name).and_then(|it| it.width) else { return Ok(None) };
        Ok(Some((self.out.named(name, 1)?, width, self.site(name))))
    }

    fn arrival(&mut self, phi: usize, count: usize) -> Range<Register> {
        self.arrivals.entry(phi).or_insert_with(|| self.out.fresh(count)).clone()
    }

    /// Leaves the values for the `phi`s of a block that may come next, and returns its statement.
    fn leave_for(&mut self, label: &str) -> Parsed<u32> {
        let start = *self
            .labels
            .get(label)
            .ok_or_else(|| format!("a jump to the unknown `{label:.40}`"))?;
        for (index, statement) in self.statements.iter().enumerate().skip(start + 1) {
            let Operation::Phi(_, incoming) = &statement.operation else { break };
            // The first block may have no label, and then has a number that no other has.
            let is_this =
                |from| self.block.map_or(!self.labels.contains_key(from), |own| own == from);
            let (value, _) =
                incoming.iter().find(|it| is_this(it.1)).ok_or("a phi that lacks a block")?;
            let values = self.out.inputs(value)?;
            let arrival = self.arrival(index, values.len());
            self.out.assign(arrival, &values, Register::MAX);
        }
        Ok(start as u32)
    }

    fn jump(&mut self, op: Op, inputs: &[Input]) {
        self.jumps.push(self.out.code.len());
        self.out.emit(op, inputs, 0..0);
    }

    fn statement(&mut self, index: usize) -> Parsed<()> {
        let Statement { result, operation, .. } = &self.statements[index];
        if let Some(accessed) = &self.accessed {
            self.out.check(&self.statements[index], &self.locals, accessed)?;
        }
        let (first_temporary, mut next) = (self.out.registers, None);
        let values = match operation {
            Operation::Alloca(..) => {
                return self.allocate(result.ok_or("an alloca with no name")?, operation);
            }
            Operation::Load { address, .. } => match self.in_register(address)? {
                Some((variable, width, site)) => {
                    let read = Op::Read { width, site, is_decisive: false };
                    vec![self.out.compute(read, [Input::Register(variable.start)])]
                }
                None => self.out.operation(operation)?,
            },
            Operation::Store { value, address, .. } => match self.in_register(address)? {
                Some((variable, ..)) => {
                    let value = self.out.input(value)?;
                    self.out.emit(Op::Move, [value], variable);
                    return Ok(());
                }
                None if self.statements[index].text.contains("@_ZTV") && value.0.size == 8 => {
                    let inputs = [self.out.input(address)?, self.out.input(value)?];
                    self.out.emit(Op::StoreVtable, inputs, 0..0);
                    return Ok(());
                }
                None => self.out.operation(operation)?,
            },
            Operation::Phi(ty, _) => {
                self.arrival(index, ty.scalars()?.len()).map(Input::Register).collect()
            }
            Operation::LandingPad(clauses) => self.out.landing_pad(clauses)?,
            Operation::Call(call) => match lifetime(call) {
                Some((name, is_start)) => return self.mark_lifetime(index, name, is_start),
                None => {
                    next = call.labels.map(|labels| labels[0]);
                    self.call(index, call)?
                }
            },
            _ => self.control(operation)?,
        };
        if let Some(name) = result {
            let outputs = self.out.named(name, values.len())?;
            let is_temporary = !matches!(operation, Operation::Phi(..) | Operation::LandingPad(_));
            self.out.assign(
                outputs,
                &values,
                if is_temporary { first_temporary } else { Register::MAX },
            );
        }
        if let Some(label) = next {
            let target = self.leave_for(label)?;
            self.jump(Op::Jump(target), &[]);
        }
        Ok(())
    }

    fn control(&mut self, operation: &Operation<'t>) -> Parsed<Vec<Input>> {
        match operation {
            Operation::Label(name) => self.block = Some(name),
            Operation::Jump(label) => {
                let target = self.leave_for(label)?;
                self.jump(Op::Jump(target), &[]);
            }
            Operation::Switch(value, default, cases) => {
                let (value, default) = (self.out.input(value)?, self.leave_for(default)?);
                let cases = cases.iter().map(|&(case, label)| Ok((case, self.leave_for(label)?)));
                let cases = cases.collect::<Parsed<_>>()?;
                self.jump(Op::Switch(default, cases), &[value]);
            }
            Operation::Return(value) => {
                let values = value.as_ref().map_or(Ok(Vec::new()), |it| self.out.inputs(it))?;
                if self.is_atomic {
                    self.out.emit(Op::Primitive(Primitive::End), [], 0..0);
                }
                self.out.emit(Op::Return, values, 0..0);
            }
            Operation::Resume(pair) => {
                let exception =
                    *self.out.inputs(pair)?.first().ok_or("a resume with no exception")?;
                self.out.emit(Op::Primitive(Primitive::Unwind), [exception], 0..0);
                self.out.emit(Op::Return, [], 0..0);
            }
            Operation::Unreachable => {
                let what = "reaches code that cannot be reached, such as the end of a function that must return a value";
                self.out.emit(Op::Trap(what), [], 0..0);
            }
            _ => return self.out.operation(operation),
        }
        Ok(Vec::new())
    }

    fn call(&mut self, index: usize, call: &Call<'t>) -> Parsed<Vec<Input>> {
        let landing_pad = call.labels.map(|labels| self.leave_for(labels[1])).transpose()?;
        let (module, place) = (self.out.module, self.out.place);
        // What a call allocates has the type of the variable that gets its result.
        let stored_in = |later: &Statement<'t>| match &later.operation {
            Operation::Store { value: Typed(_, Operand::Local(value)), address, .. }
                if Some(*value) == self.statements[index].result =>
            {
                match address.1 {
                    Operand::Local(name) => Some((module, self.locals.get(name)?.variable?)),
                    Operand::Global(name) => self.out.symbols.variable_named(module, name),
                    _ => None,
                }
            }
            _ => None,
        };
        let ty = match Node::attached(self.statements[index].text, "!heapallocsite ") {
            _ if place == NOWHERE => None,
            Some(ty) => self.out.debug.types.get(module, ty),
            None => self.statements[index..].iter().take(3).find_map(stored_in).and_then(
                |(module, variable)| {
                    let ty = self.out.symbols.modules[module].node(variable)?.link("type")?;
                    self.out.debug.types.pointee(module, ty)
                },
            ),
        };
        let site = if place == NOWHERE {
            NOWHERE
        } else {
            let allocator =
                if let Operand::Global(name) = call.callee.1 { Allocator::of(name) } else { None };
            self.out.debug.site(Site { place, name: None, allocator, ty })
        };
        let values = self.out.call(call, (landing_pad, site), self.further_arguments)?;
        let is_invoke = |last: &_| {
            matches!(last, &Instruction { op: Op::Call { landing_pad: Some(_), .. }, .. })
        };
        let last = self.out.code.len().saturating_sub(1);
        if landing_pad.is_some()
            && self.out.code.last().is_some_and(is_invoke)
            && self.jumps.last() != Some(&last)
        {
            self.jumps.push(last);
        }
        Ok(values)
    }

    fn allocate(&mut self, name: &'t str, alloca: &Operation<'t>) -> Parsed<()> {
        let (Operation::Alloca(ty, count), local) = (alloca, &self.locals[name]) else {
            return Ok(());
        };
        if local.width.is_some() || local.is_scoped() {
            return self.clear(name);
        }
        let op = Op::Allocate { size: ty.size, site: self.site(name), is_fixed: false };
        let count = count.as_ref().map_or(Ok(constant(1u8)), |it| self.out.input(it))?;
        let address = self.out.named(name, 1)?;
        self.out.emit(op, [count], address);
        Ok(())
    }

    fn clear(&mut self, name: &'t str) -> Parsed<()> {
        let (register, width) = (self.out.named(name, 1)?, self.locals[name].width.unwrap_or(64));
        self.out.emit(Op::Move, [Input::Constant(Value::UNDEFINED.cut(width))], register);
        Ok(())
    }

    fn mark_lifetime(&mut self, index: usize, name: &'t str, is_start: bool) -> Parsed<()> {
        let Some(local) = self.locals.get(name) else { return Ok(()) };
        // Returning from `main` ends the process, so other threads never outlive its variables.
        let only_returns = || {
            let is_mark = |it: &&Statement| match &it.operation {
                Operation::Call(call) => lifetime(call).is_some(),
                Operation::Load { address: Typed(_, Operand::Local(at)), .. } => {
                    self.locals.contains_key(at)
                }
                _ => false,
            };
            matches!(
                self.statements[index..].iter().find(|it| !is_mark(it)),
                Some(Statement { operation: Operation::Return(_), .. })
            )
        };
        match (local.width, local.is_scoped(), local.size) {
            (Some(_), ..) => self.clear(name),
            (None, false, _) => Ok(()),
            (None, true, size) if is_start => {
                let op = Op::Allocate { size, site: self.site(name), is_fixed: true };
                let address = self.out.named(name, 1)?;
                self.out.emit(op, [constant(1u8)], address);
                Ok(())
            }
            _ if self.is_main && only_returns() => Ok(()),
            _ => {
                let site = self.site(name);
                self.out.emit(Op::Release { site }, [], 0..0);
                self.clear(name)
            }
        }
    }
}
