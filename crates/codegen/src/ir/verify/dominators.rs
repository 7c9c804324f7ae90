//! The dominator tree, grown in one walk over the layout. Blocks are named by their position.
//!
//! Only forward edges count: an edge back to a dominator changes nobody's dominators. Each block has a pointer that
//! skips up the tree by a skew-binary distance, so every query takes logarithmic time.

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    skip: u32,
    depth: u32,
}

pub(crate) struct Dominators(Vec<Node>);

impl Dominators {
    pub fn new(blocks: usize) -> Dominators {
        let mut nodes = vec![Node { parent: UNREACHED, skip: 0, depth: 0 }; blocks];
        nodes[0].parent = 0;
        Dominators(nodes)
    }

    fn node(&self, block: u32) -> Node {
        self.0[block as usize]
    }

    pub fn is_reachable(&self, block: u32) -> bool {
        self.node(block).parent != UNREACHED
    }

    /// Fixes the place of `block`, once all forward edges to it are known.
    pub fn enter(&mut self, block: u32) {
        if block != 0 && self.is_reachable(block) {
            let parent = self.node(block).parent;
            let near = self.node(parent);
            let far = self.node(near.skip);
            let skips_match = near.depth - far.depth == far.depth - self.node(far.skip).depth;
            self.0[block as usize] =
                Node { parent, skip: if skips_match { far.skip } else { parent }, depth: near.depth + 1 };
        }
    }

    /// `from` is reachable and has been entered.
    pub fn add_forward_edge(&mut self, from: u32, to: u32) {
        let known = self.node(to).parent;
        self.0[to as usize].parent = if known == UNREACHED { from } else { self.common_ancestor(known, from) };
    }

    /// `block` is reachable and has been entered.
    pub fn dominates(&self, dominator: u32, block: u32) -> bool {
        self.ancestor_at(block, self.node(dominator).depth) == dominator
    }

    fn ancestor_at(&self, mut block: u32, depth: u32) -> u32 {
        while self.node(block).depth > depth {
            let Node { parent, skip, .. } = self.node(block);
            block = if self.node(skip).depth >= depth { skip } else { parent };
        }
        block
    }

    fn common_ancestor(&self, a: u32, b: u32) -> u32 {
        let (mut a, mut b) = (self.ancestor_at(a, self.node(b).depth), self.ancestor_at(b, self.node(a).depth));
        while a != b {
            let (left, right) = (self.node(a), self.node(b));
            (a, b) = if left.skip == right.skip { (left.parent, right.parent) } else { (left.skip, right.skip) };
        }
        a
    }
}
