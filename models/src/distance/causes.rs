//! Which edges assign each variable and start each thread.

use crate::program::{Edge, Effect, Expr, Operator, Program, Shown};

/// The largest value that is read in place of a local, in expression nodes.
const MAX_FORESEEN: usize = 24;

/// An edge, with its thread and the location that it leaves.
#[derive(Clone, Copy)]
pub(super) struct Way<'p> {
    pub thread: usize,
    pub from: usize,
    pub edge: &'p Edge,
}

pub(super) fn ways(program: &Program) -> impl Iterator<Item = Way<'_>> {
    program.threads.iter().enumerate().flat_map(|(thread, graph)| {
        let locations = graph.locations.iter().enumerate();
        locations
            .flat_map(move |(from, at)| at.edges.iter().map(move |edge| Way { thread, from, edge }))
    })
}

pub(super) struct Causes<'p> {
    program: &'p Program,
    /// By variable, the edges that assign it, each with the value.
    pub writers: Vec<Vec<(Way<'p>, Option<&'p Expr>)>>,
    /// By thread, the edges that start it.
    pub starters: Vec<Vec<Way<'p>>>,
}

impl<'p> Causes<'p> {
    pub fn new(program: &'p Program) -> Self {
        let mut writers = vec![Vec::new(); program.variables.len()];
        let mut starters = vec![Vec::new(); program.threads.len()];
        for way in ways(program) {
            way.edge.received().iter().for_each(|place| writers[place.variable].push((way, None)));
            for effect in &way.edge.effects {
                match effect {
                    Effect::Assign { place, value } => {
                        writers[place.variable].push((way, Some(value)))
                    }
                    Effect::Move { thread, .. } => starters[*thread].push(way),
                    _ => effect.assigned().into_iter().for_each(|to| writers[to].push((way, None))),
                }
            }
        }
        Self { program, writers, starters }
    }

    /// Reads a local that is still blank as the one value that it will be given, so that
    /// `x = g.sold; assert x < 9` feels `g.sold` rise.
    pub fn foreseen(&self, expr: &Expr, depth: usize) -> Expr {
        let each = |operand| self.foreseen(operand, depth);
        match expr {
            Expr::Load(place) if depth > 0 && place.index.is_none() => {
                let variable = &self.program.variables[place.variable];
                let blank = Expr::Const(variable.range.blank());
                let values = self.writers[place.variable].iter().map(|writer| writer.1);
                let mut values = values.filter(|&value| value != Some(&blank));
                match values.next().flatten() {
                    Some(value)
                        if variable.shown != Shown::Always
                            && value.size() <= MAX_FORESEEN
                            && values.all(|other| other == Some(value)) =>
                    {
                        let is_blank = Expr::binary(Operator::Equal, expr.clone(), blank.clone());
                        Expr::If([is_blank, self.foreseen(value, depth - 1), expr.clone()].into())
                    }
                    _ => expr.clone(),
                }
            }
            Expr::Not(operand) => Expr::Not(each(operand).into()),
            Expr::Binary(operator, operands) => {
                Expr::Binary(*operator, operands.each_ref().map(each).into())
            }
            Expr::All(operands) => Expr::All(operands.iter().map(each).collect()),
            Expr::Any(operands) => Expr::Any(operands.iter().map(each).collect()),
            _ => expr.clone(),
        }
    }
}
