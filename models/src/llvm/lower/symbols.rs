//! Says which definition a name stands for, and gives it an address when it is first used.

use foldhash::HashMap;

use crate::llvm::code::address::{self, Address, MAX_FUNCTIONS, MAX_GLOBALS};
use crate::llvm::code::{Function, Global, demangled};
use crate::llvm::reader::{Definition, Linkage, Module, Node, Operand, Parsed, Symbol, Typed};

/// A module, and the index of one of its symbols.
pub(super) type SymbolId = (usize, usize);

#[derive(Clone, Copy)]
pub(super) enum Target {
    Function(u32),
    Global(usize),
    Null,
}

pub(super) struct Symbols<'t> {
    pub modules: &'t [Module<'t>],
    /// The first so many are the user's, and the others are the library.
    users: usize,
    /// A public name has no module.
    by_name: HashMap<(Option<usize>, &'t str), SymbolId>,
    targets: HashMap<SymbolId, Target>,
    /// Those that have an address, and are yet to be lowered.
    pub pending: Vec<(SymbolId, Target)>,
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
}

impl<'t> Symbols<'t> {
    pub fn new(modules: &'t [Module<'t>], users: usize) -> Parsed<Self> {
        let mut by_name = HashMap::default();
        let rank =
            |(module, index): SymbolId| (modules[module].symbols[index].linkage, module >= users);
        for (number, module) in modules.iter().enumerate() {
            for (index, symbol) in module.symbols.iter().enumerate() {
                let (id, scope) =
                    ((number, index), (symbol.linkage == Linkage::Private).then_some(number));
                let best = by_name.entry((scope, symbol.name)).or_insert(id);
                if *best != id && [rank(*best), rank(id)] == [(Linkage::Strong, false); 2] {
                    let (name, other) = (demangled(symbol.name), modules[best.0].name);
                    return Err(format!("`{name}` is defined in both {other} and {}", module.name));
                }
                *best = std::cmp::min_by_key(*best, id, |&id| rank(id));
            }
        }
        let (targets, pending, functions, globals) = Default::default();
        Ok(Self { modules, users, by_name, targets, pending, functions, globals })
    }

    pub fn is_library(&self, module: usize) -> bool {
        module >= self.users
    }

    pub fn get(&self, (module, index): SymbolId) -> &'t Symbol<'t> {
        &self.modules[module].symbols[index]
    }

    fn find(&self, module: Option<usize>, name: &'t str) -> Option<SymbolId> {
        self.by_name.get(&(module, name)).or_else(|| self.by_name.get(&(None, name))).copied()
    }

    /// A global's debug information: its module and its number.
    pub fn variable(&self, id: SymbolId) -> Option<(usize, u32)> {
        let expression = Node::attached(self.get(id).head, "!dbg ")?;
        Some((id.0, self.modules[id.0].node(expression)?.link("var")?))
    }

    pub fn variable_named(&self, module: usize, name: &'t str) -> Option<(usize, u32)> {
        self.variable(self.find(Some(module), name)?)
    }

    pub fn is_defined(&self, module: Option<usize>, name: &'t str) -> bool {
        self.find(module, name).is_some_and(|id| self.get(id).linkage < Linkage::Declared)
    }

    pub fn is_named_by_user(&self, name: &str) -> bool {
        self.modules[..self.users].iter().flat_map(|own| &own.symbols).any(|own| own.name == name)
    }

    /// Programs for SV-COMP mark their bug by calling `reach_error`. They call `abort` where an
    /// assumption does not hold, so there it is no bug.
    fn by_convention(&self, name: &'t str) -> &'t str {
        let replacement = match name {
            "reach_error" => "__tb_reach_error",
            "abort" => "__tb_assume_false",
            _ => return name,
        };
        let follows =
            || self.find(None, "reach_error").is_some() && self.is_defined(None, replacement);
        if follows() { replacement } else { name }
    }

    pub fn target(&mut self, module: Option<usize>, name: &'t str) -> Parsed<Target> {
        const MAX_ALIASES: usize = 16;
        let is_users = module.is_some_and(|module| !self.is_library(module));
        let (mut module, mut name) =
            (module, if is_users { self.by_convention(name) } else { name });
        for _ in 0..MAX_ALIASES {
            let id =
                self.find(module, name).ok_or_else(|| format!("the undeclared `{name:.60}`"))?;
            if let Some(&known) = self.targets.get(&id) {
                return Ok(known);
            }
            let symbol = self.get(id);
            let target = match symbol.is_function {
                _ if symbol.linkage == Linkage::Optional => Target::Null,
                true => self.add_function(symbol.name)?,
                false => match self.modules[id.0].definition(symbol)? {
                    Definition::Alias(Typed(_, Operand::Global(other))) => {
                        (module, name) = (Some(id.0), other);
                        continue;
                    }
                    Definition::Alias(_) => break,
                    Definition::Variable { ty, is_constant, is_thread_local, .. } => {
                        let (name, size) = (symbol.name.into(), ty.size);
                        let global = Global {
                            name,
                            size,
                            is_constant,
                            is_thread_local,
                            ..Global::default()
                        };
                        Target::Global(self.add_global(global)?)
                    }
                },
            };
            self.targets.insert(id, target);
            self.pending.push((id, target));
            return Ok(target);
        }
        Err(format!("the alias `{name:.60}`"))
    }

    fn add_function(&mut self, name: &str) -> Parsed<Target> {
        if self.functions.len() == MAX_FUNCTIONS {
            return Err(format!("more than {MAX_FUNCTIONS} functions"));
        }
        self.functions.push(Function { name: name.into(), ..Function::default() });
        Ok(Target::Function(self.functions.len() as u32 - 1))
    }

    pub fn add_global(&mut self, global: Global) -> Parsed<usize> {
        if self.globals.len() == MAX_GLOBALS {
            return Err(format!("more than {MAX_GLOBALS} globals and strings"));
        }
        self.globals.push(global);
        Ok(self.globals.len() - 1)
    }

    /// That of a thread-local variable is no constant.
    pub fn address(&mut self, module: Option<usize>, name: &'t str) -> Parsed<Address> {
        match self.target(module, name)? {
            Target::Function(index) => Ok(address::of_function(index)),
            Target::Global(index) if self.globals[index].is_thread_local => {
                Err("the address of a thread-local variable as a constant".into())
            }
            Target::Global(index) => Ok(address::of_global(index)),
            Target::Null => Ok(0),
        }
    }
}
