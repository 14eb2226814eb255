//! A language of nested expressions, and a compiler for it with one bug.

const MAX_DEPTH: usize = 64;

pub enum Expression {
    Number(u8),
    Variable,
    Sum(Box<[Expression; 2]>),
    Max(Box<[Expression; 2]>),
    Let(Box<[Expression; 2]>),
    If(Box<[Expression; 3]>),
    List(Vec<Expression>),
}

struct Parser<'a>(&'a str);

pub fn parse(text: &str) -> Option<Expression> {
    let mut parser = Parser(text);
    let expression = parser.sum(0);
    if expression.is_none() {
        log::debug!("no expression at {:?}", parser.0);
    }
    expression.filter(|_| parser.0.is_empty())
}

impl Parser<'_> {
    fn take(&mut self, word: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(word)?;
        Some(())
    }

    fn before(&mut self, word: &str, depth: usize) -> Option<Expression> {
        self.sum(depth).filter(|_| self.take(word).is_some())
    }

    fn sum(&mut self, depth: usize) -> Option<Expression> {
        let first = self.term(Some(depth + 1).filter(|&depth| depth < MAX_DEPTH)?)?;
        match self.take("+") {
            Some(()) => Some(Expression::Sum(Box::new([first, self.sum(depth + 1)?]))),
            None => Some(first),
        }
    }

    fn term(&mut self, depth: usize) -> Option<Expression> {
        Some(if self.take("(").is_some() {
            self.before(")", depth)?
        } else if self.take("max(").is_some() {
            Expression::Max(Box::new([self.before(",", depth)?, self.before(")", depth)?]))
        } else if self.take("let x=").is_some() {
            Expression::Let(Box::new([self.before(" in ", depth)?, self.before(" end", depth)?]))
        } else if self.take("if ").is_some() {
            let [test, then] = [self.before(" then ", depth)?, self.before(" else ", depth)?];
            Expression::If(Box::new([test, then, self.before(" end", depth)?]))
        } else if self.take("[").is_some() {
            let mut items = Vec::new();
            while self.take("]").is_none() {
                items.push(self.before(";", depth)?);
            }
            Expression::List(items)
        } else if self.take("x").is_some() {
            Expression::Variable
        } else {
            let digit = self.0.chars().next()?.to_digit(10)?;
            self.0 = &self.0[1..];
            Expression::Number(digit as u8)
        })
    }
}

/// The slots that the code needs. Each kind of enclosing expression sets one bit of `inside`.
pub fn slots(expression: &Expression, inside: u8, has_bug: bool) -> usize {
    let (bit, parts): (u8, &[_]) = match expression {
        Expression::Number(number) => return usize::from(*number > 0),
        Expression::Variable => {
            assert!(!has_bug || inside != 0b11111, "no register is left for `x`");
            return 1;
        }
        Expression::Sum(parts) => (0, &parts[..]),
        Expression::Max(parts) => (1, &parts[..]),
        Expression::Let(parts) => (2, &parts[..]),
        Expression::If(parts) => (3, &parts[..]),
        Expression::List(parts) => (4, parts),
    };
    parts.iter().map(|part| slots(part, inside | 1 << bit, has_bug)).sum()
}

/// Never called: something for `--panic-on` to watch.
pub fn give_up() {}
