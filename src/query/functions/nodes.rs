//! The call paths as the filter leaves them, each with the rows that its calls count for.

use super::rows::{Forest, Subject, Totals};
use crate::index::CallPath;
use crate::model::{FunctionId, Nanos, SiteId};
use crate::query::{ShownFunction, ShownFunctions};

/// Which rows a call counts for.
#[derive(Clone, Copy)]
pub(in crate::query) enum Shape<'a> {
    Flat,
    Tree,
    /// Around this function.
    Graph(ShownFunction),
    /// For each site, the one that stands for it.
    Sites(&'a [SiteId]),
}

/// A node's id is larger than its parent's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct NodeId(u32);

impl NodeId {
    /// Above all others. It has the time that the filter leaves to nobody, and counts for no row.
    pub const NOBODY: Self = Self(0);
}

#[derive(Clone, Copy)]
struct Share {
    row: u32,
    /// No node further up counts for the same row.
    is_outermost: bool,
}

struct Node {
    parent: NodeId,
    function: Option<ShownFunction>,
    shares: [Option<Share>; 3],
    /// Of the process that is being added, and so is `totals`.
    is_used: bool,
    totals: Totals,
}

pub(super) struct Nodes<'a> {
    shape: Shape<'a>,
    groups: Option<&'a ShownFunctions>,
    nodes: Vec<Node>,
    /// Parents before their children.
    used: Vec<NodeId>,
    /// By row, the number of the last process that it counted.
    last_process: Vec<u32>,
    process: u32,
    /// The rows that are not empty.
    filled: Vec<u32>,
    pub forest: Forest,
}

impl<'a> Nodes<'a> {
    pub fn new(shape: Shape<'a>, groups: Option<&'a ShownFunctions>) -> Self {
        let totals = Totals::default();
        let nobody =
            Node { parent: NodeId::NOBODY, function: None, shares: [None; 3], is_used: true, totals };
        Self {
            shape,
            groups,
            nodes: vec![nobody],
            used: Vec::new(),
            last_process: Vec::new(),
            process: 0,
            filled: Vec::new(),
            forest: Forest::default(),
        }
    }

    /// Forgets the nodes, and keeps the rows.
    pub fn clear(&mut self) {
        self.nodes.truncate(1);
    }

    /// A node for calls with `path`, whose nearest kept caller is `parent`.
    pub fn child(&mut self, parent: NodeId, path: &CallPath) -> NodeId {
        let shown = self.groups.map_or(ShownFunction::One(path.function), |groups| groups.of(path.function));
        let (above, is_group) = (&self.nodes[parent.0 as usize], matches!(shown, ShownFunction::Group(_)));
        if is_group && above.function == Some(shown) && !matches!(self.shape, Shape::Sites(_)) {
            return parent;
        }
        let (mut row_above, mut may_repeat) = (None, is_group || path.recursive);
        let subjects = match self.shape {
            Shape::Flat => [Some(Subject::Function(shown)), None, None],
            Shape::Tree => {
                (row_above, may_repeat) = (above.shares[0].map(|share| share.row), false);
                [Some(Subject::Function(shown)), None, None]
            }
            Shape::Graph(centre) => [
                (shown == centre).then_some(Subject::Function(shown)),
                above.function.filter(|_| shown == centre).map(Subject::Caller),
                (above.function == Some(centre)).then_some(Subject::Callee(shown)),
            ],
            Shape::Sites(sites) => {
                let is_call = path.function != FunctionId::USER_CODE;
                [is_call.then(|| Subject::Site(shown, sites[path.site.index()])), None, None]
            }
        };
        let shares = std::array::from_fn(|slot| {
            let row = self.forest.row(row_above, subjects[slot]?);
            Some(Share { row, is_outermost: !(may_repeat && self.counts_for(parent, slot, row)) })
        });
        let totals = Totals::default();
        self.nodes.push(Node { parent, function: Some(shown), shares, is_used: false, totals });
        NodeId(self.nodes.len() as u32 - 1)
    }

    /// Whether `id` or a node above it has `row` in this slot.
    fn counts_for(&self, mut id: NodeId, slot: usize, row: u32) -> bool {
        while id != NodeId::NOBODY {
            let node = &self.nodes[id.0 as usize];
            if node.shares[slot].is_some_and(|share| share.row == row) {
                return true;
            }
            id = node.parent;
        }
        false
    }

    #[inline]
    pub fn add(&mut self, id: NodeId, time: Nanos, calls: u64, is_tagged: bool) {
        let (first_new, mut next) = (self.used.len(), id);
        while !std::mem::replace(&mut self.nodes[next.0 as usize].is_used, true) {
            self.used.push(next);
            next = self.nodes[next.0 as usize].parent;
        }
        self.used[first_new..].reverse();
        let totals = &mut self.nodes[id.0 as usize].totals;
        totals.calls += calls;
        totals.self_time += time;
        if is_tagged {
            totals.tagged_calls += calls;
            totals.tagged_time += time;
        }
    }

    /// Moves what has been added into the rows, as one more process if those are counted. Returns its time, or
    /// `None` if it has neither time nor calls.
    pub fn settle(&mut self, counts_process: bool) -> Option<Nanos> {
        self.process += 1;
        self.last_process.resize(self.forest.rows.len(), 0);
        let mut whole = None;
        while let Some(id) = self.used.pop() {
            let node = &mut self.nodes[id.0 as usize];
            let (parent, shares, mut totals) = (node.parent, node.shares, std::mem::take(&mut node.totals));
            node.is_used = false;
            totals.total_time += totals.self_time;
            if totals.is_empty() {
                continue;
            }
            *whole.get_or_insert(Nanos::ZERO) += totals.self_time;
            self.nodes[parent.0 as usize].totals.total_time += totals.total_time;
            for Share { row, is_outermost } in shares.into_iter().flatten() {
                let is_new = counts_process
                    && std::mem::replace(&mut self.last_process[row as usize], self.process) != self.process;
                let sums = &mut self.forest.rows[row as usize].totals;
                let was_empty = sums.is_empty();
                let total_time = if is_outermost { totals.total_time } else { Nanos::ZERO };
                *sums += Totals { total_time, processes: is_new.into(), ..totals };
                if was_empty && !sums.is_empty() {
                    self.filled.push(row);
                }
            }
        }
        whole
    }

    /// Empties the rows, which keep their positions.
    pub fn drain(&mut self) -> impl Iterator<Item = (usize, super::ProfileRow)> {
        self.filled.drain(..).map(|position| {
            let row = &mut self.forest.rows[position as usize];
            let totals = std::mem::take(&mut row.totals);
            (position as usize, super::ProfileRow { totals, ..*row })
        })
    }
}
