//! Finds the definitions in a module, a line at a time.

use std::rc::Rc;

use foldhash::HashMap;

use super::instructions::Body;
use super::metadata::Node;
use super::syntax::Typed;
use super::tokens::{Parsed, Token, Tokens};
use super::types::{Type, Types};

/// From the strongest to the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::llvm) enum Linkage {
    Private,
    Strong,
    /// Any one of the definitions will do.
    Weak,
    Declared,
    /// Its address is null if nothing defines it.
    Optional,
}

pub(in crate::llvm) struct Symbol<'t> {
    pub name: &'t str,
    pub linkage: Linkage,
    pub is_function: bool,
    pub line: u32,
    pub head: &'t str,
    body: &'t str,
}

pub(in crate::llvm) enum Definition<'t> {
    Alias(Typed<'t>),
    Variable { ty: Rc<Type>, initial: Parsed<Typed<'t>>, is_constant: bool, is_thread_local: bool },
}

pub(in crate::llvm) struct Module<'t> {
    pub name: &'t str,
    pub symbols: Vec<Symbol<'t>>,
    pub has_debug_information: bool,
    /// Only a `.ll` file can be, since sources are compiled without optimizing.
    pub is_optimized: bool,
    types: Types<'t>,
    metadata: HashMap<u32, &'t str>,
}

fn linkage(word: &str) -> Option<Linkage> {
    Some(match word {
        "private" | "internal" | "appending" => Linkage::Private,
        "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "common" => Linkage::Weak,
        "available_externally" => Linkage::Weak,
        "external" | "declare" => Linkage::Declared,
        "extern_weak" => Linkage::Optional,
        _ => return None,
    })
}

impl<'t> Symbol<'t> {
    fn new(head: &'t str, line: u32) -> Option<Self> {
        let name = std::iter::repeat_with({
            let mut tokens = Tokens::new(head);
            move || tokens.take()
        });
        let mut name = name.take_while(|&token| token != Token::End);
        let name =
            name.find_map(|it| if let Token::Global(name) = it { Some(name) } else { None })?;
        let is_function = !head.starts_with('@');
        let flags = if is_function { head } else { head.split_once("= ")?.1 };
        let linkage = flags.split_ascii_whitespace().take(2).filter_map(linkage).last();
        Some(Self {
            name,
            linkage: linkage.unwrap_or(Linkage::Strong),
            is_function,
            line,
            head,
            body: "",
        })
    }
}

impl<'t> Module<'t> {
    /// An error has the number of its line.
    pub fn read(name: &'t str, text: &'t str) -> Result<Self, (u32, String)> {
        let (symbols, types, metadata) = Default::default();
        let is_optimized = name.ends_with(".ll") && !text.contains(" optnone ");
        let mut module =
            Self { name, symbols, has_debug_information: false, is_optimized, types, metadata };
        let (mut end, mut open) = (0, None);
        for (number, line) in (1..).zip(text.split_inclusive('\n')) {
            let start = end;
            end += line.len();
            let line = line.trim_ascii();
            match (open, module.symbols.last_mut()) {
                (Some(first), Some(function)) if line.starts_with('}') => {
                    (function.body, open) = (&text[first..start], None);
                }
                (Some(_), _) => {}
                (None, _) => {
                    module.add(line, number).map_err(|message| (number, message))?;
                    open = line.starts_with("define ").then_some(end);
                }
            }
        }
        match (open, module.symbols.last()) {
            (Some(_), Some(last)) => Err((last.line, "a function that has no end".into())),
            _ => Ok(module),
        }
    }

    fn add(&mut self, line: &'t str, number: u32) -> Parsed<()> {
        let mut tokens = Tokens::new(line);
        match tokens.take() {
            Token::Metadata(name) => {
                self.has_debug_information |= name == "llvm.dbg.cu";
                let rest = line.split_once('=').unwrap_or_default().1;
                self.metadata.extend(name.parse().ok().map(|number| (number, rest)));
            }
            Token::Local(name) => {
                let (_, text) = line.split_once("= type").ok_or("a name that is no type")?;
                self.types.texts.insert(name, text);
            }
            Token::Global(_) | Token::Word("define" | "declare") => {
                self.symbols
                    .push(Symbol::new(line, number).ok_or("a definition that lacks a part")?);
            }
            Token::Word("target") if tokens.eat_word("datalayout") => {
                self.types.aligns_wide_integers = line.contains("i128:128");
            }
            Token::Word("target") if !line.contains("\"x86_64") || line.contains("x32") => {
                return Err("IR for a target other than x86-64 with 64-bit pointers".into());
            }
            Token::Word("module") => {}
            Token::Word("target" | "source_filename" | "attributes") | Token::End => {}
            Token::Word(comdat) if comdat.starts_with('$') => {}
            Token::Mark('^') => {}
            _ => return Tokens::new(line).unexpected("a definition"),
        }
        Ok(())
    }

    pub fn body(&self, function: &Symbol<'t>) -> Parsed<Body<'t>> {
        self.types.body(function.head, function.body, function.line)
    }

    /// What a symbol that is no function stands for.
    pub fn definition(&self, symbol: &Symbol<'t>) -> Parsed<Definition<'t>> {
        let (mut tokens, mut is_thread_local) = (Tokens::new(symbol.head), false);
        let is_constant = loop {
            match tokens.take() {
                Token::Word("thread_local") => is_thread_local = true,
                Token::Word(kind @ ("global" | "constant")) => break kind == "constant",
                Token::Word("alias") => {
                    self.types.parse(&mut tokens)?;
                    tokens.skip_parentheses();
                    tokens.expect(',')?;
                    tokens.eat_word("ptr");
                    return self
                        .types
                        .operand(&mut tokens, Type::integer(64))
                        .map(Definition::Alias);
                }
                Token::End => return Err("a symbol of an unknown kind".into()),
                _ => {}
            }
        };
        let ty = self.types.parse(&mut tokens)?;
        let initial = self.types.operand(&mut tokens, ty.clone());
        Ok(Definition::Variable { ty, initial, is_constant, is_thread_local })
    }

    pub fn node(&self, number: u32) -> Option<Node<'t>> {
        Node::parse(self.metadata.get(&number)?)
    }
}
