//! A whole graph of state classes, kept for analysis.

use petgraph::algo::toposort;
use petgraph::graph::DiGraph;
pub use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use super::engine::Engine;
use super::search::{Edge, Label, Memory, Sweep, Target};
use crate::base::{Limits, Result, Stop};

/// Each node holds the label by which it was first reached. Every edge that ends a path leads to one sink.
pub struct Graph(pub(super) DiGraph<Label, Label>);

impl Graph {
    pub fn sink() -> NodeIndex {
        NodeIndex::new(0)
    }

    pub fn root() -> NodeIndex {
        NodeIndex::new(1)
    }

    pub(super) fn new() -> Self {
        let mut graph = DiGraph::new();
        (0..2).for_each(|_| _ = graph.add_node(0));
        Self(graph)
    }

    pub(super) fn extend(&mut self, edges: &[Edge]) {
        for edge in edges {
            let target = match edge.target {
                Target::None => Self::sink(),
                Target::New(_) => self.0.add_node(edge.label),
                Target::Old(state) => NodeIndex::new(state.expect("the search remembers targets") as usize + 1),
            };
            self.0.add_edge(NodeIndex::new(edge.source as usize + 1), target, edge.label);
        }
    }

    /// The whole graph, or with `until_cycle` as much as it takes to hold a cycle. An error in the net ends it.
    pub fn explore(engine: &mut Engine, until_cycle: bool, most_states: usize, limits: &Limits) -> Result<Self> {
        let (mut graph, mut next_look) = (Self::new(), 64);
        let mut search =
            engine.search(false, if until_cycle { Sweep::Deep } else { Sweep::Broad }, Memory::Targets, limits);
        while search.advance()? {
            if let Some(edge) = search.edges().iter().find(|edge| search.space.machine.is_error(edge.label)) {
                let path = search.path(edge);
                return Err(engine.error(&path, None));
            }
            graph.extend(search.edges());
            if search.states() > most_states {
                return Err(Stop::States.into());
            } else if until_cycle && search.states() >= next_look {
                next_look *= 4;
                if graph.order().is_none() {
                    break;
                }
            }
        }
        Ok(graph)
    }

    pub fn len(&self) -> usize {
        self.0.node_count()
    }

    /// The label that first led to a node other than the root or the sink.
    pub fn entry(&self, node: NodeIndex) -> Label {
        self.0[node]
    }

    pub fn edges(&self, node: NodeIndex) -> impl Iterator<Item = (Label, NodeIndex)> + Clone {
        self.0.edges(node).map(|edge| (*edge.weight(), edge.target()))
    }

    /// The nodes, each after all that it leads to, unless there is a cycle.
    pub fn order(&self) -> Option<Vec<NodeIndex>> {
        let mut order = toposort(&self.0, None).ok()?;
        order.reverse();
        Some(order)
    }
}
