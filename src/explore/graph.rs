//! A whole graph of state classes, kept for analysis.

use petgraph::algo::toposort;
use petgraph::graph::DiGraph;
pub use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use super::engine::Engine;
use super::growth::Growth;
use super::search::{Edge, Label, Memory, Sweep, Target};
use crate::base::{Limits, Result, Stop};

/// Each node holds the label by which it was first reached. Every edge that ends a path leads to one sink.
pub struct Graph {
    pub(super) inner: DiGraph<Label, Label>,
    /// The size at which to look for a cycle again.
    next_look: usize,
}

impl Default for Graph {
    fn default() -> Self {
        let mut inner = DiGraph::new();
        (0..2).for_each(|_| _ = inner.add_node(0));
        Self { inner, next_look: 64 }
    }
}

impl Graph {
    pub fn sink() -> NodeIndex {
        NodeIndex::new(0)
    }

    pub fn root() -> NodeIndex {
        NodeIndex::new(1)
    }

    /// Adds the edges, and says whether there is a cycle, looking only now and then.
    pub fn extend_until_cycle(&mut self, edges: &[Edge]) -> bool {
        self.extend(edges);
        self.len() >= self.next_look && {
            self.next_look *= 4;
            self.order().is_none()
        }
    }

    fn extend(&mut self, edges: &[Edge]) {
        for edge in edges {
            let target = match edge.target {
                Target::None => Self::sink(),
                Target::New(_) => self.inner.add_node(edge.label),
                Target::Old(state) => NodeIndex::new(state.expect("the search remembers targets") as usize + 1),
            };
            self.inner.add_edge(NodeIndex::new(edge.source as usize + 1), target, edge.label);
        }
    }

    /// The whole graph, or with `until_cycle` as much as it takes to hold a cycle. An error in the net ends it.
    pub fn explore(engine: &mut Engine, until_cycle: bool, most_states: usize, limits: &Limits) -> Result<Self> {
        let (mut graph, net) = (Self::default(), engine.machine.net().clone());
        let mut growth = Growth::new(&net, 0);
        let mut search =
            engine.search(false, if until_cycle { Sweep::Deep } else { Sweep::Broad }, Memory::Targets, limits);
        while growth.advance(&mut search, limits)? {
            if let Some(edge) = search.edges().iter().find(|edge| search.space.machine.is_error(edge.label)) {
                let path = search.path(edge);
                return Err(engine.error(&path, None));
            }
            if search.states() > most_states {
                return Err(Stop::States.into());
            } else if !until_cycle {
                graph.extend(search.edges());
            } else if graph.extend_until_cycle(search.edges()) {
                break;
            }
        }
        Ok(graph)
    }

    pub fn len(&self) -> usize {
        self.inner.node_count()
    }

    /// The label that first led to a node other than the root or the sink.
    pub fn entry(&self, node: NodeIndex) -> Label {
        self.inner[node]
    }

    pub fn edges(&self, node: NodeIndex) -> impl Iterator<Item = (Label, NodeIndex)> + Clone {
        self.inner.edges(node).map(|edge| (*edge.weight(), edge.target()))
    }

    /// The nodes, each after all that it leads to, unless there is a cycle.
    pub fn order(&self) -> Option<Vec<NodeIndex>> {
        let mut order = toposort(&self.inner, None).ok()?;
        order.reverse();
        Some(order)
    }
}
